/** Restarts a child, and keeps its requests and the handshake in order meanwhile. Not API. */
@NullMarked
package dev.sluice.transport.stdio.client.internal.supervision;

import org.jspecify.annotations.NullMarked;
