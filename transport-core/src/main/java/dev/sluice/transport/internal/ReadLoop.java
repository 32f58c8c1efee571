package dev.sluice.transport.internal;

import dev.sluice.transport.JsonLines;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.concurrent.CancellationException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.SynchronousSink;

/** The reader thread: read one buffer, split it into lines, deliver them all, and only then read again. */
public final class ReadLoop {

    /** What a Linux pipe holds. */
    private static final int BUFFER_BYTES = 64 * 1024;

    /** With no demand, {@link #finish} takes this many buffers: more than the largest pipe holds. */
    private static final int MAX_BUFFERS_AT_FINISH = 20;

    private static final long MAX_IDLE_MILLIS = 20;

    private final InputStream in;
    private final Inbound<ByteBuffer> inbound;
    private final WriteLoop writer;
    private final Consumer<@Nullable Throwable> onEnd;
    private final Thread thread;

    private byte[] buffer = new byte[BUFFER_BYTES];
    private int buffersHeld;
    private @Nullable Throwable failure;
    private volatile boolean stopped;

    /** Odd while the thread is inside a read. */
    private volatile long readEdges;

    /** Starts reading. Unless it is stopped first, it calls {@code onEnd} with the failure, or null at end of input. */
    ReadLoop(
            InputStream in,
            int maxLineBytes,
            Inbound<ByteBuffer> inbound,
            WriteLoop writer,
            Threads threads,
            Consumer<@Nullable Throwable> onEnd) {
        this.in = in;
        this.inbound = inbound;
        this.writer = writer;
        this.onEnd = onEnd;
        this.thread = threads.start("reader", () -> run(maxLineBytes));
    }

    /** Asks for no further read. The lines of a read that is under way are still taken, but not a partial line. */
    public void stop() {
        stopped = true;
    }

    /**
     * Waits for the loop to end, but not for demand. Unless it was stopped, it reads on to the end of input. Returns
     * false if the thread was given up, because one read took longer than {@code patienceMillis} or time ran out.
     */
    public boolean finish(Deadline deadline, long patienceMillis) {
        inbound.stopWaiting();
        writer.stopHoldingReader();
        while (true) {
            long before = readEdges;
            if (Deadline.afterMillis(patienceMillis).join(thread)) {
                return true;
            }
            if (deadline.hasPassed() || (before % 2 == 1 && before == readEdges)) {
                stop();
                return false;
            }
        }
    }

    /** Whether the thread is inside a read. */
    public boolean isReading() {
        return readEdges % 2 == 1;
    }

    /** A last try at a read that was given up. On a socket's channel it closes the output too, so it comes last. */
    void interruptRead() {
        if (isReading()) {
            thread.interrupt();
        }
    }

    private void run(int maxLineBytes) {
        writer.adoptReader();
        try {
            // Everything here is synchronous: subscribe returns when the input has ended.
            Flux.generate(this::nextChunk)
                    .transform(JsonLines.split(maxLineBytes))
                    .subscribe(inbound::add, e -> failure = e);
        } catch (Throwable fatal) {
            // Reactor rethrows errors such as OutOfMemoryError rather than signalling them.
            failure = fatal;
        }
        if (!(failure instanceof Stopped)) {
            onEnd.accept(failure);
        }
        deliver();
    }

    private void nextChunk(SynchronousSink<ByteBuffer> chunks) {
        if (!deliver()) {
            // The held lines are views of the buffer.
            buffer = new byte[BUFFER_BYTES];
            if (++buffersHeld > MAX_BUFFERS_AT_FINISH) {
                stop();
            }
        }
        writer.holdReaderWhileBehind();
        try {
            int count = read();
            if (count < 0) {
                chunks.complete();
            } else {
                chunks.next(ByteBuffer.wrap(buffer, 0, count));
            }
        } catch (IOException e) {
            chunks.error(stopped ? new Stopped() : e);
        }
    }

    private boolean deliver() {
        try {
            return inbound.deliver(writer);
        } finally {
            writer.uncork();
        }
    }

    @SuppressWarnings("NonAtomicVolatileUpdate") // Only the reader writes readEdges.
    private int read() throws IOException {
        for (long idleMillis = 1; !stopped; idleMillis = Math.min(2 * idleMillis, MAX_IDLE_MILLIS)) {
            // An interrupt flag that a callback left set would close a channel.
            Thread.interrupted();
            readEdges++;
            int count;
            try {
                count = in.read(buffer, 0, buffer.length);
            } finally {
                readEdges++;
            }
            if (count != 0) {
                return count;
            }
            // A non-blocking stdin has nothing yet.
            Deadline.afterMillis(idleMillis).sleep();
        }
        throw new Stopped();
    }

    /** Ends the chunks as a failure, since completing them would make a line of a partial one. */
    private static final class Stopped extends CancellationException {

        private static final long serialVersionUID = 1L;
    }
}
