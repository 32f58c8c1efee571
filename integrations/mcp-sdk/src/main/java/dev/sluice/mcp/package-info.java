/**
 * The official MCP Java SDK's transport interfaces over any Sluice {@link dev.sluice.transport.Transport}.
 *
 * <p>{@link dev.sluice.mcp.SluiceClientTransport} and {@link dev.sluice.mcp.SluiceServerTransportProvider} serve the
 * session-based stack, from SDK 0.17.0 on. {@link dev.sluice.mcp.SluiceModernClientTransport} and {@link
 * dev.sluice.mcp.SluiceModernServerTransport} serve revision 2026-07-28 and need SDK 2.2.0; nothing else loads them.
 */
@NullMarked
package dev.sluice.mcp;

import org.jspecify.annotations.NullMarked;
