/**
 * The client side of MCP over stdio. {@link dev.sluice.transport.stdio.client.StdioClientTransport} runs a server as a
 * subprocess, and {@link dev.sluice.transport.stdio.client.SupervisedTransport} restarts it.
 */
@NullMarked
package dev.sluice.transport.stdio.client;

import org.jspecify.annotations.NullMarked;
