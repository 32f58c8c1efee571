/** The state machine, the drain, the close, {@code serve} and the shutdown hook. Not API. */
@NullMarked
package dev.sluice.transport.internal.lifecycle;

import org.jspecify.annotations.NullMarked;
