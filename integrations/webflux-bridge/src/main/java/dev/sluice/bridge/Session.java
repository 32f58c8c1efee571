package dev.sluice.bridge;

import dev.sluice.transport.JsonRpc;
import dev.sluice.transport.Transport;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import java.util.Queue;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;

/** The child of one client of a revision up to 2025-11-25. Messages pass unchanged; only their stream is chosen. */
final class Session extends Child {

    private final String id;
    private final Object owner;
    private volatile boolean initialized;

    // Guarded by this.
    private final Deque<Reply> getStreams = new ArrayDeque<>();
    private final Map<Object, Reply> byProgressToken = new HashMap<>();
    private final Queue<ByteBuffer> backlog = new ArrayDeque<>();
    private long backlogBytes;
    private boolean backlogOverflowed;

    Session(Transport transport, String id, Object owner, String name, Options options) {
        super(transport, name, options);
        this.id = id;
        this.owner = owner;
    }

    String id() {
        return id;
    }

    boolean belongsTo(Object caller) {
        return owner.equals(caller);
    }

    Reply request(JsonNode request) {
        touch();
        Reply reply = new Reply(Mcp.key(request.path("id")), request, options, this::dropped);
        call(reply, request);
        return reply;
    }

    /** Opening a stream is not use: clients reopen theirs for ever, with nobody there. */
    Reply listen() {
        Reply reply = new Reply(new Object(), MissingNode.getInstance(), options, this::dropped);
        open(reply);
        reply.startStream();
        return reply;
    }

    /** Passes on a notification or a response. */
    Mono<Void> tell(JsonNode message) {
        touch();
        Reply cancelled = Mcp.method(message).equals(Mcp.CANCELLED)
                ? find(message.path("params").path("requestId"))
                : null;
        if (cancelled == null) {
            return send(message);
        }
        // The child will not answer, so nothing else would end that response.
        return send(message).doFinally(signal -> release(cancelled, cancelled::end));
    }

    @Override
    void route(JsonNode message) {
        switch (JsonRpc.kindOf(message)) {
            case REQUEST, NOTIFICATION -> forward(message);
            case RESPONSE -> answer(message);
            case OTHER -> options.logger().debug("The {} wrote an object that is no JSON-RPC message", name);
        }
    }

    private void answer(JsonNode message) {
        Reply reply = find(message.path("id"));
        if (reply == null) {
            options.logger().debug("The {} answered a request that is not open", name);
            return;
        }
        touch();
        boolean refused = false;
        if (!initialized && reply.method().equals(Mcp.INITIALIZE)) {
            refused = message.has("error");
            initialized = !refused;
        }
        release(reply, () -> reply.finish(message));
        if (refused) {
            close();
        }
    }

    private void forward(JsonNode message) {
        ByteBuffer event = EventStream.event(message);
        while (true) {
            Reply carrier;
            synchronized (this) {
                carrier = carrierOf(message);
                if (carrier == null && hold(event)) {
                    return;
                }
            }
            if (carrier == null) {
                discard(message);
                return;
            }
            if (carrier.emit(event)) {
                touch();
                return;
            }
        }
    }

    /** Progress goes with its request. The rest takes the newest GET stream, or else any open POST. */
    private @Nullable Reply carrierOf(JsonNode message) {
        if (Mcp.method(message).equals(Mcp.PROGRESS)) {
            Reply reply = byProgressToken.get(Mcp.key(message.path("params").path(Mcp.PROGRESS_TOKEN)));
            if (reply != null && reply.isConnected()) {
                return reply;
            }
        }
        Reply get = firstConnected(getStreams);
        return get != null ? get : firstConnected(replies());
    }

    private static @Nullable Reply firstConnected(Iterable<Reply> replies) {
        for (Reply reply : replies) {
            if (reply.isConnected()) {
                return reply;
            }
        }
        return null;
    }

    /** Keeps a message for the next stream, of whose buffer the backlog may take half. */
    private boolean hold(ByteBuffer event) {
        long bytes = backlogBytes + event.remaining();
        if (bytes > options.maxStreamBufferBytes() / 2) {
            return false;
        }
        backlogBytes = bytes;
        return backlog.add(event);
    }

    private void discard(JsonNode message) {
        if (firstOverflow()) {
            options.logger().warn("Dropping messages from the {}: its client has no stream open", name);
        }
        if (message.has("id")) {
            sendAndForget(Mcp.error(message.path("id"), Mcp.INTERNAL_ERROR, "The client has no stream open"));
        }
    }

    private synchronized boolean firstOverflow() {
        boolean first = !backlogOverflowed;
        backlogOverflowed = true;
        return first;
    }

    @Override
    void onOpen(Reply reply) {
        if (reply.isGet()) {
            getStreams.addFirst(reply);
        } else if (!reply.progressToken().isMissingNode()) {
            byProgressToken.put(Mcp.key(reply.progressToken()), reply);
        }
        backlog.forEach(reply::emit);
        backlog.clear();
        backlogBytes = 0;
        backlogOverflowed = false;
    }

    @Override
    void onRelease(Reply reply) {
        if (reply.isGet()) {
            getStreams.remove(reply);
        } else if (!reply.progressToken().isMissingNode()) {
            byProgressToken.remove(Mcp.key(reply.progressToken()), reply);
        }
    }

    /** A call goes on without its client. But a session whose {@code initialize} nobody waits for is of no use. */
    private void dropped(Reply reply) {
        if (reply.isGet()) {
            release(reply, () -> {});
        } else if (!initialized && reply.method().equals(Mcp.INITIALIZE)) {
            close();
        }
    }

    @Override
    void endIfEndless(Reply reply) {
        if (reply.isGet()) {
            release(reply, reply::end);
        }
    }

    @Override
    void keepAlive(Reply reply) {
        reply.keepAlive(true);
    }

    @Override
    Refusal ended() {
        return Refusal.noSuchSession();
    }
}
