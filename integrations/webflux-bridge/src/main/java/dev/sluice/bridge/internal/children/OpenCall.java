package dev.sluice.bridge.internal.children;

import dev.sluice.bridge.internal.protocol.Mcp;
import reactor.core.publisher.Sinks;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** A request that a child has not answered yet. The child may know it by another id and token than its caller does. */
final class OpenCall {

    final String method;
    final boolean own;
    final Caller caller;

    /** The task that the request is about. It is empty for none, and for an id that is too long to keep. */
    final String taskId;

    final JsonNode callerId;
    final JsonNode childId;

    /** The missing node if the caller asked for no progress. */
    final JsonNode childToken;

    final Sinks.One<JsonNode> response = Sinks.one();

    /** When the request was sent, or last reported progress. */
    volatile long lastProgress;

    /** True for a listen, and for any other request once a notification has named it as its subscription. */
    volatile boolean subscription;

    private final JsonNode callerToken;

    OpenCall(Message request, Caller caller, JsonNode childId, JsonNode childToken, long now) {
        this.method = request.method();
        this.own = request.isOwn();
        this.caller = caller;
        String task = method.startsWith("tasks/") ? Mcp.text(request.params().path("taskId")) : "";
        this.taskId = task.length() <= OpenCalls.MAX_KEPT_CHARS ? task : "";
        this.callerId = request.id();
        this.callerToken = Mcp.meta(request.json()).path(Mcp.PROGRESS_TOKEN);
        this.childId = childId;
        this.childToken = childToken;
        this.lastProgress = now;
        this.subscription = Mcp.opensSubscription(method);
    }

    /** Puts the child's names for the call into the request. */
    void rename(ObjectNode request) {
        request.set("id", childId);
        if (Mcp.meta(request) instanceof ObjectNode meta) {
            replace(meta, Mcp.PROGRESS_TOKEN, childToken);
            // A child may copy _meta into its notifications, and a client must not choose whose stream those go to.
            meta.remove(Mcp.SUBSCRIPTION_KEY);
        }
    }

    /** Puts the caller's names back into a response. */
    JsonNode restoreResponse(ObjectNode message) {
        replace(message.path("result").path(Mcp.META), Mcp.SUBSCRIPTION_KEY, callerId);
        return message.set("id", callerId);
    }

    /** Puts the caller's names back into a notification. */
    JsonNode restoreNotification(JsonNode message) {
        replace(message.path("params"), Mcp.PROGRESS_TOKEN, callerToken);
        replace(Mcp.meta(message), Mcp.SUBSCRIPTION_KEY, callerId);
        return message;
    }

    private static void replace(JsonNode parent, String member, JsonNode value) {
        if (parent instanceof ObjectNode object && object.has(member) && !value.isMissingNode()) {
            object.set(member, value);
        }
    }
}
