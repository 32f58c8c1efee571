/** The peer's calls and handlers. Not API. */
@NullMarked
package dev.sluice.transport.internal.rpc;

import org.jspecify.annotations.NullMarked;
