package dev.sluice.mcp;

import dev.sluice.transport.JsonLines;
import dev.sluice.transport.JsonRpc;
import dev.sluice.transport.JsonRpcException;
import dev.sluice.transport.Transport;
import dev.sluice.transport.TransportAlreadyClosedException;
import dev.sluice.transport.TransportException;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCNotification;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse.JSONRPCError;
import io.modelcontextprotocol.modern.McpException;
import io.modelcontextprotocol.modern.client.McpResponseLostException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.FluxSink;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/**
 * The open requests of a client of revision 2026-07-28: sends them, and routes each inbound message to its own.
 *
 * <p>A {@code JsonRpcPeer} cannot do this, since it chooses the ids, and here notifications name a request by its id.
 * Whoever removes an exchange from {@link #byId} gives it its one outcome.
 */
final class Exchanges {

    static final String LISTEN = "subscriptions/listen";

    private static final Logger log = LoggerFactory.getLogger(SluiceModernClientTransport.class);
    private static final String CANCELLED = "notifications/cancelled";

    private final Transport transport;
    private final SdkJson json;
    private final Map<Object, Exchange> byId = new ConcurrentHashMap<>();
    private final Map<Object, Exchange> byProgressToken = new ConcurrentHashMap<>();
    private volatile @Nullable Throwable ended;

    Exchanges(Transport transport, SdkJson json) {
        this.transport = transport;
        this.json = json;
    }

    Mono<Void> start() {
        transport.inbound().subscribe(this::route, this::end, () -> end(new TransportAlreadyClosedException(null)));
        return transport.start();
    }

    /** Gives the result, or a {@link JsonRpcException} for an error response. Notifications go to the sink. */
    Mono<JsonNode> call(Object id, String method, JsonNode params, FluxSink<Exchange.Waiting> notifications) {
        Object token = JsonRpc.key(params.path("_meta").path("progressToken"));
        return Mono.create(outcome -> open(new Exchange(id, method, token, notifications, outcome), params, outcome));
    }

    private void open(Exchange exchange, JsonNode params, MonoSink<JsonNode> sink) {
        Object token = exchange.progressToken;
        if (byId.putIfAbsent(exchange.id, exchange) != null) {
            sink.error(new IllegalStateException("A request with the id " + exchange.id + " is still open"));
            return;
        }
        Throwable cause = ended;
        if (cause != null) {
            fail(exchange, cause);
        } else if (token != null && byProgressToken.putIfAbsent(token, exchange) != null) {
            fail(exchange, new IllegalStateException("The progress token " + token + " is still in use"));
        } else {
            ObjectNode envelope = envelope(exchange.method, params).set("id", idTree(exchange.id));
            transport.send(envelope).subscribe(null, failure -> fail(exchange, failure));
            // Only now, so that a cancellation cannot leave before its request.
            sink.onCancel(() -> cancel(exchange));
        }
    }

    private void route(JsonNode message) {
        switch (JsonRpc.kindOf(message)) {
            case RESPONSE -> answer(message);
            case NOTIFICATION -> notify(message.path("method").stringValue(), message.path("params"));
            case REQUEST -> log.warn("Ignored a message from the server that is neither a response nor a notification");
            // The transport has warned of it.
            case OTHER -> log.debug("Ignored a JSON object that is not a JSON-RPC message");
        }
    }

    private void answer(JsonNode response) {
        Exchange exchange = find(byId, response.path("id"));
        if (exchange == null || !remove(exchange)) {
            log.debug("Ignored a response to no open request");
            return;
        }
        JsonNode error = response.path("error");
        if (error.path("code").isIntegralNumber()
                && error.path("code").canConvertToInt()
                && error.path("message").isString()) {
            int code = error.path("code").intValue();
            String message = error.path("message").stringValue();
            if (JsonRpc.reportsExit(response)) {
                // A supervisor answers for a dead child. The SDK reports a lost subscription only for this exception.
                JSONRPCError exit = new JSONRPCError(code, message, json.value(error.path("data")));
                exchange.fail(new McpResponseLostException(exchange.method, new McpException(exit)));
            } else {
                exchange.fail(new JsonRpcException(code, message, error.get("data")));
            }
        } else if (response.hasNonNull("result") && !response.hasNonNull("error")) {
            exchange.answer(response.path("result"));
        } else {
            exchange.fail(new TransportException(
                    "The response to " + exchange.method + " has neither a result nor a well-formed error"));
        }
    }

    private void notify(String method, JsonNode params) {
        Exchange exchange = switch (method) {
            case "notifications/progress" -> find(byProgressToken, params.path("progressToken"));
            case CANCELLED -> subscription(params.path("requestId"));
            default -> subscription(params.path("_meta").path("io.modelcontextprotocol/subscriptionId"));
        };
        if (exchange == null) {
            log.debug("Ignored {}, which belongs to no open request", JsonLines.quote(method));
        } else if (method.equals(CANCELLED)) {
            lose(exchange, new TransportException("The server cancelled the subscription"));
        } else if (!exchange.offer(new JSONRPCNotification(method, json.value(params)), params) && cancel(exchange)) {
            exchange.fail(new McpResponseLostException(
                    exchange.method,
                    new TransportException("The subscriber fell more than " + (Exchange.MAX_BACKLOG_BYTES >> 20)
                            + " MiB of notifications behind, so the request was cancelled")));
        }
    }

    private void end(Throwable cause) {
        ended = cause;
        byId.values().forEach(exchange -> lose(exchange, cause));
    }

    private boolean cancel(Exchange exchange) {
        if (!remove(exchange)) {
            return false;
        }
        transport
                .send(envelope(CANCELLED, JsonNodeFactory.instance.objectNode().set("requestId", idTree(exchange.id))))
                .subscribe(null, failure -> log.debug("Could not cancel request {}", exchange.id, failure));
        return true;
    }

    private void lose(Exchange exchange, Throwable cause) {
        fail(exchange, new McpResponseLostException(exchange.method, cause));
    }

    private void fail(Exchange exchange, Throwable cause) {
        if (remove(exchange)) {
            exchange.fail(cause);
        }
    }

    private boolean remove(Exchange exchange) {
        if (exchange.progressToken != null) {
            byProgressToken.remove(exchange.progressToken, exchange);
        }
        return byId.remove(exchange.id, exchange);
    }

    private @Nullable Exchange subscription(JsonNode id) {
        Exchange exchange = find(byId, id);
        return exchange != null && exchange.method.equals(LISTEN) ? exchange : null;
    }

    private static @Nullable Exchange find(Map<Object, Exchange> index, JsonNode name) {
        Object key = JsonRpc.key(name);
        return key == null ? null : index.get(key);
    }

    static JsonNode idTree(Object id) {
        return id instanceof Long number
                ? JsonNodeFactory.instance.numberNode(number.longValue())
                : JsonNodeFactory.instance.stringNode(id.toString());
    }

    private static ObjectNode envelope(String method, JsonNode params) {
        ObjectNode envelope =
                JsonNodeFactory.instance.objectNode().put("jsonrpc", "2.0").put("method", method);
        return params.isMissingNode() ? envelope : envelope.set("params", params);
    }
}
