/** The read loop with the inbound flux, and the outbound sink with its writer. Not API. */
@NullMarked
package dev.sluice.transport.internal.io;

import org.jspecify.annotations.NullMarked;
