/** The names and message shapes of MCP, and the errors that the bridge answers with. Not part of the API. */
@NullMarked
package dev.sluice.bridge.internal.protocol;

import org.jspecify.annotations.NullMarked;
