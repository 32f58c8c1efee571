/** Serves a stdio MCP server over Streamable HTTP from a Spring WebFlux app. Start at {@link dev.sluice.bridge.McpBridge}. */
@NullMarked
package dev.sluice.bridge;

import org.jspecify.annotations.NullMarked;
