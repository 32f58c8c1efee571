package dev.sluice.transport.internal.io;

import dev.sluice.transport.internal.concurrent.Outcomes;
import dev.sluice.transport.internal.concurrent.Threads;
import dev.sluice.transport.internal.concurrent.Watchdog;
import dev.sluice.transport.internal.io.SendQueue.Send;
import dev.sluice.transport.internal.lifecycle.Role;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.core.scheduler.Schedulers;

/**
 * The scheduler of the {@link LineWriter}: it runs each of the writer's turns, and then completes that turn's sends.
 *
 * <p>While the reader has more lines to deliver, the output is <em>corked</em>: a turn waits briefly, so that the
 * messages which those lines lead to share one flush. A client waits less than a server does, so that its server can
 * work on the first calls while the callers make the rest.
 *
 * <p>A send completes on the thread that wrote it. If its subscriber blocks there, a new thread takes over.
 */
final class WriterThread {

    private static final long SERVER_LINGER_NANOS = TimeUnit.MILLISECONDS.toNanos(1);
    private static final long CLIENT_LINGER_NANOS = TimeUnit.MICROSECONDS.toNanos(100);

    /** How long a blocked thread may go without a replacement, for lack of threads, before the transport fails. */
    private static final Duration MAX_BLOCKED = Duration.ofSeconds(1);

    private final Outbound outbound;
    private final Threads threads;
    private final long lingerNanos;
    private final Consumer<Throwable> onFailure;
    private final Watchdog subscribers = new Watchdog(Duration.ofMillis(10), this::replaceBlockedThread);
    private final ReentrantLock writing = new ReentrantLock();
    private final AtomicReference<@Nullable Runnable> nextTurn = new AtomicReference<>();

    private volatile @Nullable LineWriter writer;
    private volatile @Nullable Thread thread;
    private volatile Queue<Send> completing = new ArrayDeque<>();
    private volatile boolean idle;
    private volatile boolean lingering;
    private volatile boolean corked;
    private volatile boolean stopped;

    WriterThread(Outbound outbound, Threads threads, Role role, Consumer<Throwable> onFailure) {
        this.outbound = outbound;
        this.threads = threads;
        this.lingerNanos = role == Role.SERVER ? SERVER_LINGER_NANOS : CLIENT_LINGER_NANOS;
        this.onFailure = onFailure;
    }

    void start(LineWriter subscriber) {
        writer = subscriber;
        outbound.lines().publishOn(Schedulers.fromExecutor(nextTurn::set)).subscribe(subscriber);
        threads.start("writer", this::run);
    }

    void stop() {
        stopped = true;
        wake();
    }

    /** Call it after each signal to the sink. Scheduling a turn wakes nobody, since the reader may want that turn. */
    void wake() {
        if (idle) {
            idle = false;
            LockSupport.unpark(thread);
        } else if (lingering && !shouldLinger()) {
            LockSupport.unpark(thread);
        }
    }

    void setCorked(boolean value) {
        if (corked != value) {
            corked = value;
        }
    }

    boolean isCorked() {
        return corked;
    }

    boolean hasTurnWaiting() {
        return nextTurn.get() != null;
    }

    /** Runs the waiting turn on the calling thread, unless another is writing. Returns the sends to complete. */
    Queue<Send> tryTurn() {
        return writing.tryLock() ? takeTurnAndUnlock() : new ArrayDeque<>(0);
    }

    private void run() {
        thread = Thread.currentThread();
        try {
            while (completeSends() && !stopped) {
                // With an interrupt flag that a subscriber left set, parking would spin and a write might fail.
                Thread.interrupted();
                if (hasTurnWaiting()) {
                    linger();
                    writing.lock();
                    completing = takeTurnAndUnlock();
                } else {
                    park();
                }
            }
        } catch (Throwable fatal) {
            onFailure.accept(fatal);
        }
    }

    private Queue<Send> takeTurnAndUnlock() {
        try {
            Runnable turn = nextTurn.getAndSet(null);
            if (turn == null) {
                return new ArrayDeque<>(0);
            }
            turn.run();
            return Objects.requireNonNull(writer).endTurn();
        } finally {
            writing.unlock();
        }
    }

    private void park() {
        idle = true;
        if (!hasTurnWaiting() && !stopped) {
            LockSupport.park(this);
        }
        idle = false;
    }

    private void linger() {
        if (corked) {
            lingering = true;
            long end = System.nanoTime() + lingerNanos;
            for (long left = lingerNanos; left > 0 && shouldLinger(); left = end - System.nanoTime()) {
                LockSupport.parkNanos(this, left);
            }
            lingering = false;
        }
    }

    private boolean shouldLinger() {
        return corked && outbound.pendingBytes() < LineWriter.TURN_BYTES;
    }

    /** Returns false if another thread has taken over meanwhile. */
    private boolean completeSends() {
        Queue<Send> sends = completing;
        for (Send send = sends.poll(); send != null; send = sends.poll()) {
            long ticket = subscribers.enter();
            Outcomes.succeed(send.sender(), null);
            if (!subscribers.exit(ticket)) {
                return false;
            }
        }
        return true;
    }

    private void replaceBlockedThread(long ticket, Duration blocked) {
        if (completing.isEmpty() && (stopped || !hasTurnWaiting())) {
            return;
        }
        try {
            threads.start("writer", () -> {
                if (subscribers.exit(ticket)) {
                    run();
                }
            });
        } catch (OutOfMemoryError noThread) {
            if (blocked.compareTo(MAX_BLOCKED) >= 0 && subscribers.exit(ticket)) {
                threads.run("fail", () -> giveUp(noThread));
            }
        }
    }

    private void giveUp(Throwable cause) {
        onFailure.accept(cause);
        completing.forEach(send -> Outcomes.succeed(send.sender(), null));
    }
}
