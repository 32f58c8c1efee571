package dev.sluice.transport.internal.concurrent;

import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import reactor.core.Disposable;

/**
 * The one executor and the one clock that all transports share. While any transport is open the clock keeps its thread,
 * so that a timer never needs a new one. After the last close both let their threads end.
 */
public final class Workers {

    private static final long IDLE_MILLIS = 1000;

    private static final ThreadPoolExecutor EXECUTOR = new ThreadPoolExecutor(
            0, Integer.MAX_VALUE, 1, TimeUnit.MILLISECONDS, new SynchronousQueue<>(), named("sluice-worker"));
    private static final ScheduledThreadPoolExecutor CLOCK = new ScheduledThreadPoolExecutor(1, named("sluice-clock"));

    private static int openTransports;

    static {
        CLOCK.setRemoveOnCancelPolicy(true);
        CLOCK.allowCoreThreadTimeOut(true);
    }

    private Workers() {}

    /** Counts one more open transport. It throws if the clock gets no thread, and must be undone even then. */
    public static synchronized void retain() {
        openTransports++;
        EXECUTOR.setKeepAliveTime(IDLE_MILLIS, TimeUnit.MILLISECONDS);
        CLOCK.allowCoreThreadTimeOut(false);
        Threads.beforeHandOff.accept("clock");
        CLOCK.prestartCoreThread();
    }

    public static synchronized void release() {
        if (--openTransports == 0) {
            EXECUTOR.setKeepAliveTime(1, TimeUnit.MILLISECONDS);
            CLOCK.allowCoreThreadTimeOut(true);
        }
    }

    /** Runs the action on the clock's thread after the delay. The action must not block, nor call a user's code. */
    static Disposable schedule(Duration delay, Runnable action) {
        Future<?> timer = CLOCK.schedule(() -> Outcomes.contain(action), Deadline.nanos(delay), TimeUnit.NANOSECONDS);
        return () -> timer.cancel(false);
    }

    static void execute(Task task) {
        EXECUTOR.execute(task);
    }

    private static ThreadFactory named(String name) {
        return work -> {
            Thread thread = new Thread(null, work, name, 0, false);
            thread.setDaemon(true);
            return thread;
        };
    }
}
