/**
 * Line-framed JSON-RPC on Project Reactor. {@link dev.sluice.transport.Transport} is the contract, and
 * {@link dev.sluice.transport.JsonRpcPeer} adds requests and responses to it.
 */
@NullMarked
package dev.sluice.transport;

import org.jspecify.annotations.NullMarked;
