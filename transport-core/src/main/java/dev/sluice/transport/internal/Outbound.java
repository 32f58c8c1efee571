package dev.sluice.transport.internal;

import dev.sluice.transport.SendQueueFullException;
import dev.sluice.transport.TransportAlreadyClosedException;
import dev.sluice.transport.internal.Batch.Line;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Sinks;

/**
 * The lines that wait to be written: one {@code Sinks.Many}, bounded in bytes. One lock serialises emitting and
 * taking, so no emit can fail, and no user code runs under it.
 */
public final class Outbound {

    private final long maxPendingBytes;

    private final Object lock = new Object();
    private final Sinks.Many<Line> queue = Sinks.unsafe().many().unicast().onBackpressureBuffer();
    private final Taker taker = queue.asFlux().subscribeWith(new Taker());
    private int waiting;
    private @Nullable Batch writing;
    private boolean sealed;
    private @Nullable Throwable sealedBy;

    /** Counts the waiting lines and those being written. Changed under the lock. */
    private volatile long pendingBytes;

    /** How much of the batch that is being written has left already. */
    private long progress;

    Outbound(long maxPendingBytes) {
        this.maxPendingBytes = maxPendingBytes;
    }

    /** Queues the line or throws the reason not to, and returns whether it is the only one that waits. */
    boolean add(Line line) {
        synchronized (lock) {
            if (sealed) {
                throw new TransportAlreadyClosedException(sealedBy);
            }
            long total = pendingBytes + line.bytes().remaining();
            if (pendingBytes > 0 && total > maxPendingBytes) {
                throw new SendQueueFullException(maxPendingBytes);
            }
            queue.tryEmitNext(line).orThrow();
            pendingBytes = total;
            return ++waiting == 1;
        }
    }

    long pendingBytes() {
        return pendingBytes;
    }

    boolean canTake() {
        synchronized (lock) {
            return waiting > 0 && writing == null;
        }
    }

    /** All waiting lines, and with them the sole right to write. Null if none waits or another thread is writing. */
    @Nullable
    Batch take() {
        synchronized (lock) {
            if (!canTake()) {
                return null;
            }
            writing = new Batch(takeWaiting());
            return writing;
        }
    }

    void progressed(int bytes) {
        synchronized (lock) {
            progress += bytes;
            lock.notifyAll();
        }
    }

    /** Gives the right to write back, and returns whether more lines wait. */
    boolean written(Batch batch) {
        synchronized (lock) {
            if (writing == batch) {
                writing = null;
                progress = 0;
                pendingBytes = pendingBytes - batch.bytes();
                lock.notifyAll();
            }
            return waiting > 0;
        }
    }

    /** Waits until at most this much is unwritten, or until the condition holds when {@link #wake} is called. */
    void awaitUnwrittenAtMost(long bytes, BooleanSupplier orElse) {
        synchronized (lock) {
            Deadline.waitUntil(lock, () -> pendingBytes - progress <= bytes || orElse.getAsBoolean());
        }
    }

    void wake() {
        synchronized (lock) {
            lock.notifyAll();
        }
    }

    /** Waits until every line has been written or has failed, and returns whether that is so. */
    public boolean flush(Deadline deadline) {
        return deadline.await(lock, () -> pendingBytes == 0);
    }

    /** Refuses further lines as closed, with the first cause given. Those already queued are still written. */
    public void seal(@Nullable Throwable cause) {
        synchronized (lock) {
            sealed = true;
            sealedBy = sealedBy == null ? cause : sealedBy;
        }
    }

    /** Seals the queue and hands over every line that is not written yet, for the caller to fail. */
    List<Line> abort(@Nullable Throwable cause) {
        synchronized (lock) {
            seal(cause);
            List<Line> lost = new ArrayList<>(writing == null ? List.of() : writing.claimRest());
            lost.addAll(takeWaiting());
            writing = null;
            pendingBytes = 0;
            lock.notifyAll();
            return lost;
        }
    }

    private List<Line> takeWaiting() {
        List<Line> lines = taker.take(waiting);
        waiting = 0;
        return lines;
    }

    /** The sink's subscriber. Under the lock, a request drains that many lines before it returns. */
    private static final class Taker extends BaseSubscriber<Line> {

        private List<Line> taken = List.of();

        List<Line> take(int count) {
            List<Line> lines = new ArrayList<>(count);
            if (count > 0) {
                taken = lines;
                request(count);
                taken = List.of();
            }
            return lines;
        }

        @Override
        protected void hookOnSubscribe(Subscription subscription) {
            // No demand until a thread is ready to write.
        }

        @Override
        protected void hookOnNext(Line line) {
            taken.add(line);
        }
    }
}
