package dev.sluice.bridge.internal.http;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * A queue of bytes that comes out in chunks, each of which costs the HTTP server one flush. While the client keeps up, a
 * chunk is one event. Once events have to wait they are packed together, so a burst takes few flushes and little memory.
 * This class is not thread-safe.
 */
final class Chunks {

    /** HTTP servers prefetch by count (Reactor Netty about 128 chunks), so only small chunks bound what they hold. */
    private static final int CHUNK_BYTES = 4 * 1024;

    static final int PREFETCHED_BYTES = 128 * CHUNK_BYTES;

    private final Deque<ByteBuffer> chunks = new ArrayDeque<>(2);
    private long bytes;

    /** Copies the parts in, without changing their positions. */
    void append(ByteBuffer... parts) {
        long total = 0;
        for (ByteBuffer part : parts) {
            total += part.remaining();
        }
        if (chunks.isEmpty()) {
            chunks.add(ByteBuffer.allocate((int) Math.min(total, CHUNK_BYTES)));
        }
        for (ByteBuffer part : parts) {
            appendPart(part);
        }
    }

    @Nullable
    ByteBuffer poll() {
        ByteBuffer first = chunks.poll();
        if (first == null) {
            return null;
        }
        bytes -= first.position();
        return first.flip();
    }

    boolean isEmpty() {
        return chunks.isEmpty();
    }

    long bytes() {
        return bytes;
    }

    void clear() {
        chunks.clear();
        bytes = 0;
    }

    private void appendPart(ByteBuffer part) {
        for (int at = part.position(); at < part.limit(); ) {
            if (!chunks.getLast().hasRemaining()) {
                chunks.add(ByteBuffer.allocate(CHUNK_BYTES));
            }
            ByteBuffer last = chunks.getLast();
            int length = Math.min(last.remaining(), part.limit() - at);
            last.put(last.position(), part, at, length).position(last.position() + length);
            at += length;
            bytes += length;
        }
    }
}
