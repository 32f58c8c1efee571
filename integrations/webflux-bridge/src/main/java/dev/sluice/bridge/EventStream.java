package dev.sluice.bridge;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.sluice.transport.JsonLines;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.FluxSink;
import tools.jackson.databind.JsonNode;

/** The body of one SSE response: a buffer, bounded in bytes, between a child that never waits and one HTTP client. */
final class EventStream {

    /** HTTP servers prefetch by count (Reactor Netty about 160 items), so only small items keep their share bounded. */
    private static final int CHUNK_BYTES = 16 * 1024;

    private static final byte[] PREFIX = "event: message\ndata: ".getBytes(US_ASCII);
    private static final byte[] COMMENT = ":\n\n".getBytes(US_ASCII);

    private final Options options;
    private final Runnable onDrop;
    private final AtomicInteger drainers = new AtomicInteger();
    private volatile @Nullable Writer writer;

    // Guarded by this.
    private final Queue<ByteBuffer> events = new ArrayDeque<>();
    private long bufferedBytes;
    private State state = State.OPEN;

    private enum State {
        OPEN,
        ENDING,
        DROPPED
    }

    private record Writer(FluxSink<ByteBuffer> sink, BooleanSupplier hangUp) {}

    /** {@code onDrop} runs if the client leaves or is cut off before {@link #end}. */
    EventStream(Options options, Runnable onDrop) {
        this.options = options;
        this.onDrop = onDrop;
    }

    /** Sends a line that clients ignore. It commits the headers, and shows whether the connection still stands. */
    void comment() {
        offer(ByteBuffer.wrap(COMMENT));
    }

    /** Completes the body after what is buffered and {@code last}, which is let in whatever the buffer holds. */
    void end(@Nullable JsonNode last) {
        ByteBuffer event = last == null ? null : event(last);
        synchronized (this) {
            if (state != State.OPEN) {
                return;
            }
            state = State.ENDING;
            if (event != null) {
                enqueue(event);
            }
        }
        drain();
    }

    /** The bytes, for one subscriber. {@code hangUp} closes the connection, or returns false if it cannot. */
    Flux<ByteBuffer> chunks(BooleanSupplier hangUp) {
        return Flux.create(sink -> {
            writer = new Writer(sink, hangUp);
            sink.onCancel(this::drop).onRequest(demand -> drain());
            drain();
        });
    }

    /** False until the HTTP server takes the body, which it never does if a filter has replaced the response. */
    boolean isBeingWritten() {
        return writer != null;
    }

    void drop() {
        boolean wasOpen;
        synchronized (this) {
            wasOpen = state == State.OPEN;
            state = State.DROPPED;
            events.clear();
        }
        if (wasOpen) {
            onDrop.run();
        }
    }

    /** Returns false if the client will never see the event. One that finds the buffer full cuts the client off. */
    boolean offer(ByteBuffer event) {
        boolean fits;
        synchronized (this) {
            if (state != State.OPEN) {
                return false;
            }
            fits = events.isEmpty() || bufferedBytes + event.remaining() <= options.maxStreamBufferBytes();
            if (fits) {
                enqueue(event);
            }
        }
        if (!fits) {
            options.logger()
                    .warn(
                            "Closing a stream whose client is over {} bytes behind (maxStreamBufferBytes)",
                            options.maxStreamBufferBytes());
            drop();
        }
        drain();
        return fits;
    }

    private void enqueue(ByteBuffer event) {
        events.add(event);
        bufferedBytes += event.remaining();
    }

    /** One thread at a time signals the sink, holding no lock. After the last signal the count stays above 0. */
    private void drain() {
        if (drainers.getAndIncrement() != 0) {
            return;
        }
        int missed = 1;
        do {
            Writer current = writer;
            if (current != null && writeAndCheckEnd(current)) {
                return;
            }
            missed = drainers.addAndGet(-missed);
        } while (missed != 0);
    }

    private boolean writeAndCheckEnd(Writer to) {
        FluxSink<ByteBuffer> sink = to.sink();
        ByteBuffer chunk;
        while (sink.requestedFromDownstream() > 0 && (chunk = nextChunk()) != null) {
            sink.next(chunk);
        }
        State reached = stateIfEmpty();
        if (reached == State.ENDING) {
            sink.complete();
        } else if (reached == State.DROPPED
                && !sink.isCancelled()
                && !to.hangUp().getAsBoolean()) {
            sink.error(new IOException("The client reads too slowly"));
        }
        return reached != State.OPEN;
    }

    private synchronized State stateIfEmpty() {
        return events.isEmpty() ? state : State.OPEN;
    }

    private synchronized @Nullable ByteBuffer nextChunk() {
        ByteBuffer event = events.peek();
        if (event == null) {
            return null;
        }
        int length = Math.min(event.remaining(), CHUNK_BYTES);
        ByteBuffer chunk = event.slice(event.position(), length);
        if (!event.position(event.position() + length).hasRemaining()) {
            events.remove();
        }
        bufferedBytes -= length;
        return chunk;
    }

    static ByteBuffer event(JsonNode message) {
        ByteBuffer line = JsonLines.encode(message);
        return ByteBuffer.allocate(PREFIX.length + line.remaining() + 1)
                .put(PREFIX)
                .put(line)
                .put((byte) '\n')
                .flip();
    }
}
