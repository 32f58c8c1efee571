/** Threads and time: a transport's own threads, the shared executor and clock, and bounded waits. Not API. */
@NullMarked
package dev.sluice.transport.internal.concurrent;

import org.jspecify.annotations.NullMarked;
