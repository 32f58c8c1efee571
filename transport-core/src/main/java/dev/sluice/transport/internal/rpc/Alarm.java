package dev.sluice.transport.internal.rpc;

import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.scheduler.Schedulers;

/**
 * One timer for all of a peer's timeouts, since a timer for each call would wake a thread for each call. It runs on
 * Reactor's parallel scheduler, and not on Sluice's clock, so that a user's test can control it with virtual time.
 */
final class Alarm {

    private final Runnable ring;

    private volatile @Nullable Long setFor;
    private @Nullable Disposable timer;
    private boolean stopped;

    /** When it rings, the alarm is unset: {@code ring} sets it again for whatever is not due yet. */
    Alarm(Runnable ring) {
        this.ring = ring;
    }

    /** The scheduler's clock, so that virtual time applies. */
    static long now() {
        return Schedulers.parallel().now(TimeUnit.NANOSECONDS);
    }

    void ringBy(long time) {
        if (!ringsBy(time)) {
            set(time);
        }
    }

    synchronized void stop() {
        stopped = true;
        cancelTimer();
    }

    private boolean ringsBy(long time) {
        Long current = setFor;
        return current != null && time - current >= 0;
    }

    private synchronized void set(long time) {
        if (!stopped && !ringsBy(time)) {
            cancelTimer();
            setFor = null;
            timer = Schedulers.parallel().schedule(this::fire, Math.max(1, time - now()), TimeUnit.NANOSECONDS);
            setFor = time;
        }
    }

    private void fire() {
        synchronized (this) {
            // Disposing a running task would interrupt it.
            timer = null;
            setFor = null;
        }
        ring.run();
    }

    private void cancelTimer() {
        if (timer != null) {
            timer.dispose();
        }
    }
}
