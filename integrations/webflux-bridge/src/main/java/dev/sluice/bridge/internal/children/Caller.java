package dev.sluice.bridge.internal.children;

import dev.sluice.bridge.internal.protocol.Envelopes;
import tools.jackson.databind.JsonNode;

/** The one who waits for a call's response. */
@FunctionalInterface
public interface Caller {

    /** For a call of the bridge's own that expects nothing but its response. */
    Caller NONE = message -> false;

    /** Takes a message that comes ahead of the response. Returns false if the caller will never see it. */
    boolean deliver(JsonNode message);

    /** The parameters of the {@code notifications/cancelled} that the child gets if this caller cancels. */
    default JsonNode cancellation() {
        return Envelopes.object().put("reason", "The client no longer waits");
    }

    /** Is told of an {@code Error} that the response's subscriber threw. Reactor does not turn those into signals. */
    default void abort() {}
}
