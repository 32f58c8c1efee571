package dev.sluice.transport.internal.rpc;

import dev.sluice.transport.Interceptor;
import dev.sluice.transport.Interceptor.Direction;
import dev.sluice.transport.Interceptor.Request;
import dev.sluice.transport.JsonRpcPeer.Progress;
import dev.sluice.transport.internal.codec.Envelopes;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;

/** Makes a peer's own requests: passes each through the interceptors, and knows when none is under way. */
final class Caller {

    private final OpenCalls calls;
    private final @Nullable Interceptor interceptor;
    private final AtomicInteger underWay = new AtomicInteger();
    private final Sinks.Empty<Void> idle = Sinks.empty();

    private volatile boolean awaited;

    Caller(OpenCalls calls, @Nullable Interceptor interceptor) {
        this.calls = calls;
        this.interceptor = interceptor;
    }

    Mono<JsonNode> request(
            String method, @Nullable JsonNode params, Duration timeout, @Nullable Consumer<? super Progress> listener) {
        Mono<JsonNode> request = Mono.defer(() -> intercept(method, params, timeout, listener));
        if (method.equals(Envelopes.LISTEN)) {
            // It stays open until it is cancelled, so a close does not wait for it.
            return request;
        }
        // doFinally runs after the subscriber has had the outcome, so a request that follows from it is counted first.
        return request.doFinally(signal -> ended()).doFirst(underWay::incrementAndGet);
    }

    /** Completes the first time that no request is under way. */
    Mono<Void> awaitIdle() {
        return idle.asMono().doFirst(() -> {
            awaited = true;
            if (underWay.get() == 0) {
                idle.tryEmitEmpty();
            }
        });
    }

    private void ended() {
        if (underWay.decrementAndGet() == 0 && awaited) {
            idle.tryEmitEmpty();
        }
    }

    private Mono<JsonNode> intercept(
            String method, @Nullable JsonNode params, Duration timeout, @Nullable Consumer<? super Progress> listener) {
        long id = calls.nextId();
        if (interceptor == null) {
            return calls.request(id, method, params, timeout, listener);
        }
        JsonNodeFactory nodes = JsonNodeFactory.instance;
        boolean hadNone = Envelopes.isAbsent(params);
        JsonNode shown = hadNone ? nodes.objectNode() : Objects.requireNonNull(params);
        AtomicBoolean idIsUsed = new AtomicBoolean();
        return interceptor
                .intercept(
                        new Request(Direction.OUTBOUND, nodes.numberNode(id), method, shown),
                        // An interceptor that retries passes the request on again, and MCP forbids using an id twice.
                        request -> calls.request(
                                idIsUsed.getAndSet(true) ? calls.nextId() : id,
                                request.method(),
                                hadNone && request.params().isEmpty() ? null : request.params(),
                                timeout,
                                listener))
                .defaultIfEmpty(nodes.objectNode());
    }
}
