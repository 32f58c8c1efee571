/** The two translators between the eras of the protocol. Not part of the API. */
@NullMarked
package dev.sluice.bridge.internal.translation;

import org.jspecify.annotations.NullMarked;
