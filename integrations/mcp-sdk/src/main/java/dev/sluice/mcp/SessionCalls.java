package dev.sluice.mcp;

import dev.sluice.transport.JsonRpcException;
import dev.sluice.transport.JsonRpcPeer;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCMessage;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCNotification;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCRequest;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCResponse;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.reactivestreams.Subscription;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.core.publisher.SignalType;
import reactor.util.context.Context;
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
    private final Map<Object, Call> open = new ConcurrentHashMap<>();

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
        return Mono.create(sender -> peer.request(request.method(), json.tree(request.params()), NO_TIMEOUT)
                .subscribe(new Call(request.id(), sender)));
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
        Call call = open.get(json.id(requestId));
        if (call != null) {
            call.cancel();
        }
        return Mono.empty();
    }

    /** One subscriber where five operators would do, since they are a measurable share of a small call. */
    private final class Call extends BaseSubscriber<JsonNode> {

        private final Object id;
        private final MonoSink<Void> sender;

        Call(Object id, MonoSink<Void> sender) {
            this.id = id;
            this.sender = sender;
        }

        @Override
        public Context currentContext() {
            return Context.of(sender.contextView());
        }

        /** Not before: with no subscription, a cancel would run none of the hooks. */
        @Override
        protected void hookOnSubscribe(Subscription subscription) {
            open.put(id, this);
            sender.onCancel(this);
            requestUnbounded();
        }

        @Override
        protected void hookOnNext(JsonNode result) {
            deliver(() -> messages.response(id, result));
        }

        @Override
        protected void hookOnError(Throwable failure) {
            if (failure instanceof JsonRpcException refusal) {
                deliver(() -> messages.response(id, refusal));
            } else {
                sender.error(failure);
            }
        }

        @Override
        protected void hookOnCancel() {
            sender.success();
        }

        @Override
        protected void hookFinally(SignalType signal) {
            open.remove(id, this);
        }

        private void deliver(Supplier<JSONRPCResponse> response) {
            try {
                session.apply(response.get()).subscribe(null, sender::error, sender::success, currentContext());
            } catch (RuntimeException thrown) {
                sender.error(thrown);
            }
        }
    }
}
