/** Launches any MCP server, and lists or calls its tools. */
@NullMarked
package dev.sluice.examples.client;

import org.jspecify.annotations.NullMarked;
