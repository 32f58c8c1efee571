package dev.sluice.mcp;

import dev.sluice.transport.Interceptor;
import dev.sluice.transport.Interceptor.Direction;
import dev.sluice.transport.Interceptor.Request;
import dev.sluice.transport.JsonRpcException;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCMessage;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCRequest;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse.JSONRPCError;
import io.modelcontextprotocol.modern.McpStdio;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.FluxSink;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;

/**
 * Runs each request of a client of revision 2026-07-28 through the interceptors, and makes the SDK's response of what
 * they return. The request's notifications go round them, straight to the SDK.
 */
final class InterceptedExchanges {

    private final Exchanges exchanges;
    private final SdkJson json;
    private final @Nullable Interceptor chain;

    InterceptedExchanges(Exchanges exchanges, SdkJson json, List<Interceptor> interceptors) {
        this.exchanges = exchanges;
        this.json = json;
        this.chain = interceptors.isEmpty() ? null : Interceptor.chain(interceptors);
    }

    Flux<JSONRPCMessage> open(JSONRPCRequest request) {
        return Flux.<Exchange.Waiting>create(sink -> open(request, sink)).map(Exchange.Waiting::take);
    }

    private void open(JSONRPCRequest request, FluxSink<Exchange.Waiting> sink) {
        Object id = McpStdio.idKey(request.id());
        sink.onCancel(call(id, request.method(), json.tree(request.params()), sink)
                .map(result -> JSONRPCResponse.result(id, Objects.requireNonNull(json.value(result), "result")))
                .onErrorResume(JsonRpcException.class, error -> Mono.just(response(id, error)))
                .subscribe(
                        response -> sink.next(new Exchange.Waiting(response, 0, new AtomicLong())),
                        sink::error,
                        sink::complete,
                        Context.of(sink.contextView())));
    }

    private Mono<JsonNode> call(Object id, String method, JsonNode params, FluxSink<Exchange.Waiting> sink) {
        if (chain == null) {
            return exchanges.call(id, method, params, sink);
        }
        JsonNodeFactory nodes = JsonNodeFactory.instance;
        boolean hadNone = params.isMissingNode();
        AtomicInteger attempts = new AtomicInteger();
        return chain.intercept(
                        new Request(
                                Direction.OUTBOUND,
                                Exchanges.idTree(id),
                                method,
                                hadNone ? nodes.objectNode() : params),
                        passed -> exchanges.call(
                                idOfAttempt(id, method, attempts.incrementAndGet()),
                                passed.method(),
                                hadNone && passed.params().isEmpty() ? params : passed.params(),
                                sink))
                .defaultIfEmpty(nodes.objectNode());
    }

    /**
     * An interceptor may try again, and a late answer to one attempt must not pass for the answer to the next. A
     * subscription keeps its id, since its notifications show that to the SDK.
     */
    private static Object idOfAttempt(Object id, String method, int attempt) {
        return attempt == 1 || method.equals(Exchanges.LISTEN) ? id : id + "-attempt-" + attempt;
    }

    private JSONRPCResponse response(Object id, JsonRpcException error) {
        return JSONRPCResponse.error(id, new JSONRPCError(error.code(), error.message(), json.value(error.data())));
    }
}
