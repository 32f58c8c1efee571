package dev.sluice.mcp;

import dev.sluice.transport.JsonRpcException;
import dev.sluice.transport.JsonRpcPeer;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCMessage;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCNotification;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCRequest;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import tools.jackson.databind.JsonNode;

/** Sends the requests and notifications of one of the SDK's sessions, whether client or server. */
final class SessionCalls {

    /** The SDK times its requests itself. */
    private static final Duration NO_TIMEOUT = Duration.ofDays(3650);

    private final JsonRpcPeer peer;
    private final SdkJson json;
    private final SessionMessages messages;
    private final Function<JSONRPCMessage, Mono<Void>> session;
    private final CancelledProgress cancelled;
    private final Map<Object, Sinks.Empty<Void>> cancellations = new ConcurrentHashMap<>();

    SessionCalls(
            JsonRpcPeer peer, SdkJson json, Function<JSONRPCMessage, Mono<Void>> session, CancelledProgress cancelled) {
        this.peer = peer;
        this.json = json;
        this.messages = new SessionMessages(json);
        this.session = session;
        this.cancelled = cancelled;
    }

    /**
     * Sends a request and hands the response to the session. This ends only then: its failure is the one way to give
     * the SDK's caller an exception of the transport, and a request can fail long after it was written.
     */
    Mono<Void> request(JSONRPCRequest request) {
        return Mono.defer(() -> {
            Object id = request.id();
            JsonNode params = json.tree(request.params());
            Sinks.Empty<Void> cancellation = Sinks.empty();
            cancellations.put(id, cancellation);
            return peer.request(request.method(), params, NO_TIMEOUT)
                    .takeUntilOther(cancellation.asMono())
                    .map(result -> messages.response(id, result))
                    .onErrorResume(JsonRpcException.class, refusal -> Mono.just(messages.response(id, refusal)))
                    .flatMap(session)
                    .doFinally(signal -> cancellations.remove(id, cancellation));
        });
    }

    Mono<Void> notify(JSONRPCNotification notification) {
        return Mono.defer(() -> {
            String method = notification.method();
            JsonNode params = json.tree(notification.params());
            if (method.equals(SessionMessages.CANCELLED)) {
                return cancel(params.path("requestId"));
            }
            return method.equals("notifications/progress") && cancelled.silences(params)
                    ? Mono.empty()
                    : peer.sendNotification(method, params);
        });
    }

    /** A request goes out under an id of the peer's, so it is the peer that must name it in a cancellation. */
    private Mono<Void> cancel(JsonNode requestId) {
        Sinks.Empty<Void> cancellation = cancellations.get(json.id(requestId));
        if (cancellation != null) {
            cancellation.tryEmitEmpty();
        }
        return Mono.empty();
    }
}
