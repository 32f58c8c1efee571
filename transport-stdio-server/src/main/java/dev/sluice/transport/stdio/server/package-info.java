/** The server side of MCP over stdio: {@link dev.sluice.transport.stdio.server.StdioServerTransport}. */
@NullMarked
package dev.sluice.transport.stdio.server;

import org.jspecify.annotations.NullMarked;
