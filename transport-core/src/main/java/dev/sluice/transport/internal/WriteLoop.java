package dev.sluice.transport.internal;

import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Decides which thread writes the waiting lines, and when.
 *
 * <ul>
 *   <li>The writer thread takes all that wait, and flushes once for them.
 *   <li>While the reader has more lines to deliver the output is <em>corked</em>: the writer lingers for what they lead
 *       to. A client's lingers only briefly, or its callers and its server would take turns where they can overlap.
 *   <li>A server's reader writes a lone small reply itself, as a hand-off would add a third to the round trip.
 *   <li>A send completes on the thread that wrote it. If a subscriber blocks the writer there, a new one takes over.
 * </ul>
 */
final class WriteLoop implements Inbound.Pace {

    private static final int STAGING_BYTES = 64 * 1024;
    private static final int MAX_BYTES_ON_READER = 4096;
    private static final long MAX_SERVER_BACKLOG_BYTES = 1024 * 1024;
    private static final long SERVER_LINGER_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long CLIENT_LINGER_NANOS = TimeUnit.MICROSECONDS.toNanos(100);
    private static final long BLOCKED_MILLIS = 10;

    private final Outbound outbound;
    private final Threads threads;
    private final Role role;
    private final long maxBacklogBytes;
    private final Consumer<Throwable> onFailure;

    /** The batch whose subscribers the writer thread is calling. */
    private final AtomicReference<@Nullable Batch> completing = new AtomicReference<>();

    private final AtomicInteger checksWanted = new AtomicInteger();
    private final byte[] staging = new byte[STAGING_BYTES];

    private volatile OutputStream out = OutputStream.nullOutputStream();
    private volatile @Nullable Thread writer;
    private volatile @Nullable Thread serverReader;
    private volatile boolean corked;
    private volatile boolean holdsReader;
    private volatile boolean stopped;
    private boolean readerIsWriting;

    WriteLoop(Outbound outbound, Threads threads, Role role, long maxPendingBytes, Consumer<Throwable> onFailure) {
        this.outbound = outbound;
        this.threads = threads;
        this.role = role;
        this.maxBacklogBytes = Math.min(MAX_SERVER_BACKLOG_BYTES, maxPendingBytes / 2);
        this.holdsReader = role == Role.SERVER;
        this.onFailure = onFailure;
    }

    void start(OutputStream stream) {
        out = stream;
        threads.start("writer", () -> run(new Batch(List.of())));
    }

    void stop() {
        stopped = true;
        LockSupport.unpark(writer);
    }

    /** Sees to it that a line which this thread has just queued gets written. */
    void lineQueued(boolean first) {
        if (corked) {
            if (first || outbound.pendingBytes() >= STAGING_BYTES) {
                wakeWriter();
            }
        } else if (!writeOnReader()) {
            wakeWriter();
        }
    }

    /** Called by the reader thread as it starts. */
    void adoptReader() {
        serverReader = role == Role.SERVER ? Thread.currentThread() : null;
    }

    @Override
    public void beforeMessage(boolean more) {
        if (corked != more) {
            corked = more;
        }
        holdReaderWhileBehind();
    }

    @Override
    public void beforeWait() {
        uncork();
    }

    void uncork() {
        corked = false;
        if (outbound.pendingBytes() > 0) {
            LockSupport.unpark(writer);
        }
    }

    /** Keeps a server from taking on more work while its client does not read the replies. */
    void holdReaderWhileBehind() {
        if (holdsReader && outbound.pendingBytes() > maxBacklogBytes) {
            outbound.awaitUnwrittenAtMost(maxBacklogBytes, () -> !holdsReader);
        }
    }

    void stopHoldingReader() {
        holdsReader = false;
        outbound.wake();
    }

    private boolean writeOnReader() {
        if (Thread.currentThread() != serverReader
                || readerIsWriting
                || outbound.pendingBytes() > MAX_BYTES_ON_READER) {
            return false;
        }
        Batch batch = outbound.take();
        if (batch == null) {
            return false;
        }
        // Sends made from the completion go to the writer, so that a chain of them cannot overflow the stack.
        readerIsWriting = true;
        try {
            if (write(batch)) {
                if (outbound.written(batch)) {
                    wakeWriter();
                }
                batch.complete();
            }
        } finally {
            readerIsWriting = false;
        }
        return true;
    }

    private void run(Batch inherited) {
        writer = Thread.currentThread();
        try {
            boolean inOffice = complete(inherited);
            while (inOffice && !stopped) {
                inOffice = writeOrWait();
            }
        } catch (Throwable fatal) {
            onFailure.accept(fatal);
        }
    }

    /** Returns false once another thread has taken over. */
    private boolean writeOrWait() {
        // With an interrupt flag that a subscriber left set, parking would spin and a write might fail.
        Thread.interrupted();
        if (!outbound.canTake()) {
            LockSupport.park(this);
            return true;
        }
        linger();
        Batch batch = outbound.take();
        if (batch == null || !write(batch)) {
            return true;
        }
        outbound.written(batch);
        return complete(batch);
    }

    private void linger() {
        long left = role == Role.SERVER ? SERVER_LINGER_NANOS : CLIENT_LINGER_NANOS;
        long end = System.nanoTime() + left;
        while (corked && left > 0 && outbound.pendingBytes() < STAGING_BYTES) {
            LockSupport.parkNanos(this, left);
            left = end - System.nanoTime();
        }
    }

    private boolean write(Batch batch) {
        try {
            batch.writeTo(out, staging, outbound::progressed);
            return true;
        } catch (IOException | RuntimeException e) {
            // The batch keeps the right to write, so nothing follows a line that may be torn.
            onFailure.accept(e);
            return false;
        }
    }

    private boolean complete(Batch batch) {
        completing.set(batch);
        if (outbound.pendingBytes() > 0) {
            checkOnWriter();
        }
        batch.complete();
        return completing.compareAndSet(batch, null);
    }

    private void wakeWriter() {
        LockSupport.unpark(writer);
        if (completing.get() != null) {
            checkOnWriter();
        }
    }

    private void checkOnWriter() {
        if (checksWanted.getAndIncrement() == 0) {
            threads.start("watch", this::replaceBlockedWriter);
        }
    }

    private void replaceBlockedWriter() {
        for (int wanted = checksWanted.get(); wanted > 0; wanted = checksWanted.addAndGet(-wanted)) {
            Batch batch = completing.get();
            Deadline.afterMillis(BLOCKED_MILLIS).sleep();
            if (batch != null && completing.compareAndSet(batch, null)) {
                threads.start("writer", () -> run(new Batch(batch.claimRest())));
            }
        }
    }
}
