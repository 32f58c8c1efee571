/** The read loop, the writer and the close sequence that all transports share. Not API: any release may change it. */
@NullMarked
package dev.sluice.transport.internal;

import org.jspecify.annotations.NullMarked;
