/** The options of a bridge, and what measures memory, time and use against them. Not part of the API. */
@NullMarked
package dev.sluice.bridge.internal.limits;

import org.jspecify.annotations.NullMarked;
