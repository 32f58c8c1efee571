package dev.sluice.transport.internal.concurrent;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * A point in time, and the ways to wait until then. Waits are for a transport's own threads. They ignore interrupts,
 * except that an interrupt makes them check their condition again.
 */
public final class Deadline {

    /** Stands for "never". It is small enough to add to {@code System.nanoTime()} without overflow. */
    private static final long FOREVER_NANOS = Long.MAX_VALUE / 4;

    public static final Duration FOREVER = Duration.ofNanos(FOREVER_NANOS);

    /** Waits wake this often, since the shutdown hook may shorten a deadline or find that a thread is exiting. */
    private static final long SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

    private volatile long end;

    private Deadline(long end) {
        this.end = end;
    }

    public static Deadline after(Duration time) {
        return new Deadline(System.nanoTime() + nanos(time));
    }

    public static Deadline afterMillis(long millis) {
        return after(Duration.ofMillis(millis));
    }

    public static Deadline never() {
        return after(FOREVER);
    }

    /** The duration in nanoseconds, with no overflow for one that means "never". */
    public static long nanos(Duration time) {
        return Math.min(TimeUnit.NANOSECONDS.convert(time), FOREVER_NANOS);
    }

    public boolean hasPassed() {
        return remainingNanos() <= 0;
    }

    public long remainingNanos() {
        return end - System.nanoTime();
    }

    public synchronized void shortenTo(Deadline other) {
        if (other.end - end < 0) {
            end = other.end;
        }
    }

    /** Waits on the monitor until the condition holds, and returns whether it does. */
    public boolean await(Object monitor, BooleanSupplier condition) {
        synchronized (monitor) {
            while (!condition.getAsBoolean()) {
                if (hasPassed()) {
                    return false;
                }
                waitOn(monitor, Math.min(remainingNanos(), SLICE_NANOS));
            }
            return true;
        }
    }

    /** Checks a condition that nothing signals, often at first, and returns whether it came to hold. */
    public boolean poll(BooleanSupplier condition) {
        for (long pause = 500_000; !condition.getAsBoolean(); pause = Math.min(2 * pause, SLICE_NANOS)) {
            if (hasPassed()) {
                return false;
            }
            Thread.interrupted();
            LockSupport.parkNanos(Math.min(remainingNanos(), pause));
        }
        return true;
    }

    public void sleep() {
        await(this, () -> false);
    }

    /** Waits on the monitor, which the caller holds, for as long as it takes and with no wake-ups of its own. */
    public static void waitUntil(Object monitor, BooleanSupplier condition) {
        while (!condition.getAsBoolean()) {
            waitOn(monitor, FOREVER_NANOS);
        }
    }

    /** Waits once on the monitor, which the caller holds. */
    private static void waitOn(Object monitor, long nanos) {
        try {
            TimeUnit.NANOSECONDS.timedWait(monitor, nanos);
        } catch (InterruptedException ignored) {
            // The caller checks its condition again.
        }
    }
}
