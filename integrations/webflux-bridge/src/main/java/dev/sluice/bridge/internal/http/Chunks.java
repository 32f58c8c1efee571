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

    /** HTTP servers prefetch by count (Reactor Netty about 100 chunks), so only small chunks bound what they hold. */
    private static final int CHUNK_BYTES = 4 * 1024;

    private final Deque<Chunk> chunks = new ArrayDeque<>(2);
    private long bytes;

    private record Chunk(ByteBuffer buffer, long since) {}

    /** Copies the parts in, without changing their positions. */
    void append(long now, ByteBuffer... parts) {
        long total = 0;
        for (ByteBuffer part : parts) {
            total += part.remaining();
        }
        if (chunks.isEmpty()) {
            chunks.add(new Chunk(ByteBuffer.allocate((int) Math.min(total, CHUNK_BYTES)), now));
        }
        for (ByteBuffer part : parts) {
            append(part, now);
        }
    }

    @Nullable
    ByteBuffer poll() {
        Chunk first = chunks.poll();
        if (first == null) {
            return null;
        }
        bytes -= first.buffer().position();
        return first.buffer().flip();
    }

    boolean isEmpty() {
        return chunks.isEmpty();
    }

    long bytes() {
        return bytes;
    }

    /** When the first waiting byte was appended. The queue must not be empty. */
    long oldestSince() {
        return chunks.getFirst().since();
    }

    void clear() {
        chunks.clear();
        bytes = 0;
    }

    private void append(ByteBuffer part, long now) {
        for (int at = part.position(); at < part.limit(); ) {
            if (!chunks.getLast().buffer().hasRemaining()) {
                chunks.add(new Chunk(ByteBuffer.allocate(CHUNK_BYTES), now));
            }
            ByteBuffer last = chunks.getLast().buffer();
            int length = Math.min(last.remaining(), part.limit() - at);
            last.put(last.position(), part, at, length).position(last.position() + length);
            at += length;
            bytes += length;
        }
    }
}
