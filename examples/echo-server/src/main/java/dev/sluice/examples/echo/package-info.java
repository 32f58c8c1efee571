/** An MCP server on {@code JsonRpcPeer}. */
@NullMarked
package dev.sluice.examples.echo;

import org.jspecify.annotations.NullMarked;
