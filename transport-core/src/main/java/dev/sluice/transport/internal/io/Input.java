package dev.sluice.transport.internal.io;

import dev.sluice.transport.internal.concurrent.Deadline;
import dev.sluice.transport.internal.concurrent.Task;
import dev.sluice.transport.internal.concurrent.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The bytes from the other side. The reader reads them itself, unless it is stuck waiting for a client that does not
 * read. Another thread then reads ahead, within a limit, because that client may have closed the input and gone quiet.
 */
final class Input {

    /** What a Linux pipe holds. */
    static final int BUFFER_BYTES = 64 * 1024;

    private static final long MAX_IDLE_MILLIS = 20;

    private final InputStream in;
    private final Threads threads;
    private volatile boolean stopped;

    // Guarded by this.
    private final Queue<ByteBuffer> ahead = new ArrayDeque<>();
    private long bytesAhead;
    private @Nullable Task helper;
    private boolean endedAhead;
    private @Nullable Throwable failureAhead;

    Input(InputStream in, Threads threads) {
        this.in = in;
        this.threads = threads;
    }

    /** Asks for no further read of the stream. What was read ahead is still given out. */
    void stop() {
        stopped = true;
    }

    /** The next chunk, which may use the buffer, or null at the end of input. */
    @Nullable
    ByteBuffer next(byte[] buffer) throws Throwable {
        synchronized (this) {
            Deadline.waitUntil(this, () -> helper == null || !ahead.isEmpty());
            ByteBuffer chunk = ahead.poll();
            if (chunk != null || endedAhead) {
                bytesAhead -= chunk == null ? 0 : chunk.remaining();
                return chunk;
            }
            if (failureAhead != null) {
                throw failureAhead;
            }
        }
        return read(buffer);
    }

    /** Reads ahead up to the limit for as long as the reader stays stuck. Returns whether the input has ended. */
    synchronized boolean readAhead(long maxBytes, BooleanSupplier readerIsStuck) {
        if (helper == null && shouldReadAhead(maxBytes, readerIsStuck)) {
            helper = threads.start("read-ahead", () -> readAheadWhile(() -> shouldReadAhead(maxBytes, readerIsStuck)));
        }
        return endedAhead;
    }

    /** The interrupt closes a channel, which may block, so it is made outside the lock. */
    void interruptReadAhead() {
        Task reading;
        synchronized (this) {
            reading = helper;
        }
        if (reading != null) {
            reading.interrupt();
        }
    }

    private boolean shouldReadAhead(long maxBytes, BooleanSupplier readerIsStuck) {
        return !endedAhead && failureAhead == null && bytesAhead < maxBytes && readerIsStuck.getAsBoolean();
    }

    private void readAheadWhile(BooleanSupplier wanted) {
        try {
            byte[] buffer = new byte[BUFFER_BYTES];
            while (keep(read(buffer), wanted)) {
                // Each chunk is copied out of the buffer.
            }
        } catch (Throwable thrown) {
            synchronized (this) {
                failureAhead = thrown;
                helper = null;
                notifyAll();
            }
        }
    }

    private synchronized boolean keep(@Nullable ByteBuffer chunk, BooleanSupplier wanted) {
        endedAhead = chunk == null;
        if (chunk != null) {
            bytesAhead += chunk.remaining();
            ahead.add(ByteBuffer.allocate(chunk.remaining()).put(chunk).flip());
        }
        helper = wanted.getAsBoolean() ? helper : null;
        notifyAll();
        return helper != null;
    }

    private @Nullable ByteBuffer read(byte[] buffer) throws IOException {
        for (long idleMillis = 1; !stopped; idleMillis = Math.min(2 * idleMillis, MAX_IDLE_MILLIS)) {
            // An interrupt flag that a callback left set would close a channel.
            Thread.interrupted();
            try {
                int count = in.read(buffer, 0, buffer.length);
                if (count != 0) {
                    return count < 0 ? null : ByteBuffer.wrap(buffer, 0, count);
                }
            } catch (IOException e) {
                throw stopped ? new Stopped() : e;
            }
            // A non-blocking stdin has nothing yet.
            Deadline.afterMillis(idleMillis).sleep();
        }
        throw new Stopped();
    }

    /** Ends the chunks as a failure, since completing them would make a line of a partial one. */
    static final class Stopped extends IOException {

        private static final long serialVersionUID = 1L;
    }
}
