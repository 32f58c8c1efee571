/** The sessions of clients up to revision 2025-11-25. Not part of the API. */
@NullMarked
package dev.sluice.bridge.internal.sessions;

import org.jspecify.annotations.NullMarked;
