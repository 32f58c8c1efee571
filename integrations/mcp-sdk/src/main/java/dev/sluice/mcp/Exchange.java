package dev.sluice.mcp;

import io.modelcontextprotocol.modern.JsonRpc.JSONRPCMessage;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.FluxSink;
import reactor.core.publisher.MonoSink;
import tools.jackson.databind.JsonNode;

/** One open request of revision 2026-07-28, and the messages for it that its subscriber has not yet taken. */
final class Exchange {

    /** Reading cannot wait for one slow subscriber without holding up all others, so its backlog needs a limit. */
    static final long MAX_BACKLOG_BYTES = 64L * 1024 * 1024;

    private static final long BYTES_PER_VALUE = 64;

    final Object id;
    final String method;
    final @Nullable Object progressToken;

    private final FluxSink<Waiting> sink;
    private final MonoSink<JsonNode> outcome;
    private final AtomicLong backlog = new AtomicLong();

    Exchange(
            Object id,
            String method,
            @Nullable Object progressToken,
            FluxSink<Waiting> sink,
            MonoSink<JsonNode> outcome) {
        this.id = id;
        this.method = method;
        this.progressToken = progressToken;
        this.sink = sink;
        this.outcome = outcome;
    }

    /** Passes on a notification, read from this tree, unless the subscriber is too far behind. */
    boolean offer(JSONRPCMessage notification, JsonNode tree) {
        long bytes = weigh(tree);
        if (backlog.getAndAdd(bytes) > MAX_BACKLOG_BYTES) {
            return false;
        }
        sink.next(new Waiting(notification, bytes, backlog));
        return true;
    }

    void answer(JsonNode result) {
        outcome.success(result);
    }

    void fail(Throwable cause) {
        outcome.error(cause);
    }

    /** Estimates the memory that a message takes. */
    private static long weigh(JsonNode node) {
        long bytes = BYTES_PER_VALUE + (node.isString() ? node.stringValue().length() : 0);
        for (Map.Entry<String, JsonNode> member : node.properties()) {
            bytes += member.getKey().length();
        }
        for (JsonNode child : node) {
            bytes += weigh(child);
        }
        return bytes;
    }

    /** A message that counts toward a backlog until it is taken. */
    record Waiting(JSONRPCMessage message, long bytes, AtomicLong backlog) {

        JSONRPCMessage take() {
            backlog.addAndGet(-bytes);
            return message;
        }
    }
}
