package dev.sluice.bridge;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;

/**
 * The HTTP response that one request is waiting for. Its status is held until the first message: a response goes out
 * as plain JSON, and anything else opens an event stream.
 */
final class Reply {

    /** What the head is when the body is an event stream. */
    private static final JsonNode STREAM = MissingNode.getInstance();

    private static final long UNCLAIMED_NANOS = Duration.ofSeconds(30).toNanos();

    private final Object key;
    private final JsonNode id;
    private final String method;
    private final JsonNode progressToken;
    private final Options options;
    private final Consumer<Reply> onDrop;
    private final Sinks.One<JsonNode> head = Sinks.one();

    // Written under this.
    private volatile @Nullable EventStream stream;
    private volatile boolean connected = true;
    private volatile long lastWriteNanos;

    /**
     * @param key what the child will call the request
     * @param request as the client sent it, or the missing node for a GET
     * @param onDrop told if the client leaves before the end
     */
    Reply(Object key, JsonNode request, Options options, Consumer<Reply> onDrop) {
        this.key = key;
        this.id = request.path("id");
        this.method = Mcp.method(request);
        this.progressToken = Mcp.meta(request).path(Mcp.PROGRESS_TOKEN);
        this.options = options;
        this.onDrop = onDrop;
        this.lastWriteNanos = options.now();
    }

    Object key() {
        return key;
    }

    JsonNode id() {
        return id;
    }

    String method() {
        return method;
    }

    JsonNode progressToken() {
        return progressToken;
    }

    boolean isGet() {
        return id.isMissingNode();
    }

    /** Whether a client is still waiting for more. */
    boolean isConnected() {
        return connected;
    }

    /** The response if it came first, and otherwise the missing node. Cancelling it before then is a drop. */
    Mono<JsonNode> head() {
        return head.asMono().doOnCancel(this::dropIfHeld);
    }

    /** The HTTP response, with the status and headers that {@code start} chooses for the {@link #head}. */
    Mono<ServerResponse> toResponse(Function<JsonNode, ServerResponse.BodyBuilder> start) {
        return head().flatMap(first -> {
            EventStream events = stream;
            return events == null
                    ? Responses.json(start.apply(first), first)
                    : Responses.events(start.apply(first), events);
        });
    }

    /** Sends an {@link EventStream#event} ahead of the response. Returns false if the client will never see it. */
    boolean emit(ByteBuffer event) {
        EventStream events = openStream();
        lastWriteNanos = options.now();
        return events != null && events.offer(event);
    }

    /** Sends the status now, so that the client knows that its stream stands. */
    void startStream() {
        EventStream events = openStream();
        if (events != null) {
            events.comment();
        }
    }

    /** Sends a comment if the stream has been silent. A held status is given up for that only if {@code mayStart}. */
    void keepAlive(boolean mayStart) {
        long now = options.now();
        long silence = now - lastWriteNanos;
        EventStream events = stream;
        if (events != null && !events.isBeingWritten()) {
            if (silence > UNCLAIMED_NANOS) {
                events.drop();
            }
        } else if (silence >= options.keepAliveInterval().toNanos() && (mayStart || events != null)) {
            lastWriteNanos = now;
            startStream();
        }
    }

    void finish(JsonNode response) {
        if (disconnect()) {
            EventStream events = stream;
            if (events == null) {
                head.tryEmitValue(response).orThrow();
            } else {
                events.end(response);
            }
        }
    }

    /** Ends the stream with no response. */
    void end() {
        EventStream events = openStream();
        if (events != null && disconnect()) {
            events.end(null);
        }
    }

    /** Fails the request: by its status if that is still held. */
    void refuse(Refusal refusal) {
        if (disconnectIfHeld()) {
            head.tryEmitError(refusal).orThrow();
        } else {
            finish(refusal.toError(id));
        }
    }

    private @Nullable EventStream openStream() {
        EventStream opened;
        synchronized (this) {
            if (!connected || stream != null) {
                return connected ? stream : null;
            }
            opened = new EventStream(options, this::drop);
            stream = opened;
        }
        head.tryEmitValue(STREAM).orThrow();
        return opened;
    }

    private void drop() {
        if (disconnect()) {
            onDrop.accept(this);
        }
    }

    /** Operators may cancel the head once they have its value, so a later drop is the stream's to report. */
    private void dropIfHeld() {
        if (disconnectIfHeld()) {
            onDrop.accept(this);
        }
    }

    private synchronized boolean disconnectIfHeld() {
        return stream == null && disconnect();
    }

    private synchronized boolean disconnect() {
        boolean was = connected;
        connected = false;
        return was;
    }
}
