/** A command that serves a stdio MCP server over HTTP on loopback. */
@NullMarked
package dev.sluice.examples.bridge;

import org.jspecify.annotations.NullMarked;
