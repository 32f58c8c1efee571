package dev.sluice.mcp;

import dev.sluice.transport.JsonRpcException;
import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.Transport;
import dev.sluice.transport.stdio.client.UnexpectedExitException;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCMessage;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCNotification;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCRequest;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCResponse;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import tools.jackson.databind.JsonNode;

/** A client's session over one transport, run as the handlers of a {@link JsonRpcPeer}. */
final class ClientConnection {

    private final Transport transport;
    private final Function<JSONRPCMessage, Mono<Void>> session;
    private final SessionMessages messages;
    private final CancelledProgress cancelled = new CancelledProgress();
    private final Map<Object, Sinks.One<JSONRPCResponse>> replies = new ConcurrentHashMap<>();
    private final Sinks.One<JSONRPCResponse> closing = Sinks.one();
    private final JsonRpcPeer peer;
    private final SessionCalls calls;
    private final Mono<Void> started = Mono.defer(this::open).cache();
    private volatile boolean running;
    private volatile boolean spent;

    ClientConnection(
            Transport transport,
            SdkJson json,
            Interceptors interceptors,
            Function<JSONRPCMessage, Mono<Void>> session) {
        this.transport = transport;
        this.session = session;
        this.messages = new SessionMessages(json);
        this.peer = interceptors
                .addTo(SessionMessages.peer(transport))
                .onOtherRequest(this::serve)
                .onOtherNotification(call -> session.apply(messages.notification(call)))
                .build();
        this.calls = new SessionCalls(peer, json, session, cancelled);
    }

    /** Starts the transport once, and gives every subscriber the outcome. */
    Mono<Void> start() {
        return started;
    }

    /** Tells whether the transport failed to start or has lost its server. */
    boolean isSpent() {
        return spent;
    }

    Mono<Void> send(JSONRPCMessage message) {
        if (message instanceof JSONRPCResponse response) {
            return Mono.fromRunnable(() -> reply(response));
        }
        Mono<Void> sending = message instanceof JSONRPCRequest request
                ? calls.request(request).doOnError(UnexpectedExitException.class, exit -> spent = true)
                : calls.notify((JSONRPCNotification) message);
        return running ? sending : started.then(sending);
    }

    Mono<Void> close() {
        return peer.close();
    }

    private Mono<Void> open() {
        transport.onDrain(Mono.fromRunnable(this::abandonReplies));
        return peer.start().doOnSuccess(none -> running = true).doOnError(failure -> spent = true);
    }

    /** The session subscribes to its handler itself, so a cancellation can only keep the response from leaving. */
    private Mono<JsonNode> serve(JsonRpcPeer.Call call) {
        JSONRPCRequest request = messages.request(call);
        Sinks.One<JSONRPCResponse> reply = Sinks.one();
        replies.put(request.id(), reply);
        return cancelled.watch(
                call.params(),
                session.apply(request)
                        .then(reply.asMono().or(closing.asMono()))
                        .map(messages::result)
                        .doFinally(signal -> replies.remove(request.id(), reply)));
    }

    private void reply(JSONRPCResponse response) {
        Sinks.One<JSONRPCResponse> reply = replies.get(response.id());
        if (reply != null) {
            reply.tryEmitValue(response);
        }
    }

    /** A handler may be waiting for a person. The close must not, for a server that is gone or no longer wanted. */
    private void abandonReplies() {
        spent = true;
        closing.tryEmitError(new JsonRpcException(JsonRpcException.INTERNAL_ERROR, "The client closed"));
    }
}
