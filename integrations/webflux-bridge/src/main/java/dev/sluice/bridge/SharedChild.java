package dev.sluice.bridge;

import dev.sluice.transport.JsonRpc;
import dev.sluice.transport.stdio.client.SupervisedTransport;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * The child that all clients of revision 2026-07-28 share. Each request gets a number, which stands in for its id, its
 * progress token and its subscription id, so that nothing a client chooses can lead to another client's messages.
 */
final class SharedChild extends Child {

    private final AtomicLong numbers = new AtomicLong();
    private final ToolCatalog tools;

    SharedChild(SupervisedTransport transport, Options options) {
        super(transport, "shared child", options);
        this.tools = new ToolCatalog(this::ask, options);
        transport.onReconnect().subscribe(exit -> tools.invalidate());
    }

    ToolCatalog tools() {
        return tools;
    }

    Reply request(ClientMessage message) {
        if (message.method().equals(Mcp.LIST_TOOLS)) {
            // This client is about to learn the tools as they are now, and its headers will follow that.
            tools.invalidate();
        }
        return submit(message.json(), message::requireFitsALine);
    }

    /** Sends a request of the bridge's own, and gives the whole response. */
    Mono<JsonNode> ask(ObjectNode request) {
        return Mono.defer(() -> submit(request, () -> {}).head());
    }

    private Reply submit(ObjectNode request, Runnable checkRenumbered) {
        long number = numbers.incrementAndGet();
        Reply reply = new Reply(number, request, options, dropped -> cancel(dropped, number));
        request.put("id", number);
        ObjectNode meta = (ObjectNode) Mcp.meta(request);
        if (meta.has(Mcp.PROGRESS_TOKEN)) {
            meta.put(Mcp.PROGRESS_TOKEN, number);
        }
        // A child that copies _meta into its notifications must not be told whose stream they go to.
        meta.remove(Mcp.SUBSCRIPTION_KEY);
        checkRenumbered.run();
        call(reply, request);
        return reply;
    }

    private void cancel(Reply reply, long number) {
        release(reply, () -> sendAndForget(Mcp.cancellation(number)));
    }

    @Override
    void route(JsonNode message) {
        JsonRpc.Kind kind = JsonRpc.kindOf(message);
        if (kind == JsonRpc.Kind.RESPONSE) {
            answer((ObjectNode) message);
        } else if ((kind != JsonRpc.Kind.NOTIFICATION || !forward(message))
                && options.logger().isInfoEnabled()) {
            options.logger().info("From the {}, for no open request: {}", name, Mcp.quote(message));
        }
    }

    private void answer(ObjectNode response) {
        Reply reply = find(response.path("id"));
        if (reply == null) {
            options.logger().debug("The {} answered a request that is not open", name);
            return;
        }
        response.set("id", reply.id());
        restore(response.path("result").path(Mcp.META), Mcp.SUBSCRIPTION_KEY, reply.id());
        // The supervisor's word for a dead child quotes its stderr.
        JsonNode answer = JsonRpc.reportsExit(response) ? Mcp.error(reply.id(), Mcp.INTERNAL_ERROR, EXITED) : response;
        release(reply, () -> reply.finish(answer));
    }

    private boolean forward(JsonNode notification) {
        String method = Mcp.method(notification);
        JsonNode params = notification.path("params");
        if (method.equals("notifications/tools/list_changed")) {
            tools.invalidate();
        }
        Reply reply = addressee(method, params);
        if (reply == null) {
            return false;
        }
        if (method.equals(Mcp.CANCELLED)) {
            endIfEndless(reply);
        } else {
            restore(params, Mcp.PROGRESS_TOKEN, reply.progressToken());
            restore(params.path(Mcp.META), Mcp.SUBSCRIPTION_KEY, reply.id());
            reply.emit(EventStream.event(notification));
        }
        return true;
    }

    private @Nullable Reply addressee(String method, JsonNode params) {
        if (method.equals(Mcp.PROGRESS)) {
            Reply reply = find(params.path(Mcp.PROGRESS_TOKEN));
            return reply == null || reply.progressToken().isMissingNode() ? null : reply;
        }
        Reply reply = find(
                method.equals(Mcp.CANCELLED)
                        ? params.path("requestId")
                        : params.path(Mcp.META).path(Mcp.SUBSCRIPTION_KEY));
        return reply != null && reply.method().equals(Mcp.LISTEN) ? reply : null;
    }

    private static void restore(JsonNode parent, String member, JsonNode clientValue) {
        if (parent instanceof ObjectNode object && object.has(member) && !clientValue.isMissingNode()) {
            object.set(member, clientValue);
        }
    }

    @Override
    void onRelease(Reply reply) {
        touch();
    }

    @Override
    void endIfEndless(Reply reply) {
        if (reply.method().equals(Mcp.LISTEN)) {
            release(reply, () -> reply.finish(Mcp.subscriptionEnd(reply.id())));
        }
    }

    /** The status depends on the child's first message, so a held one stays held. */
    @Override
    void keepAlive(Reply reply) {
        reply.keepAlive(false);
    }

    @Override
    Refusal ended() {
        return new Refusal(503, "The MCP server has just ended");
    }
}
