package dev.sluice.transport.stdio.client.internal.supervision;

import dev.sluice.transport.internal.concurrent.Deadline;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.Queue;

/** Decides whether an exit is followed by a restart, and how soon. */
public final class RestartPolicy {

    private final Duration firstDelay;
    private final int maxRestarts;
    private final Duration window;
    private final Queue<Long> recent = new ArrayDeque<>();

    public RestartPolicy(Duration firstDelay, int maxRestarts, Duration window) {
        this.firstDelay = firstDelay;
        this.maxRestarts = maxRestarts;
        this.window = window;
    }

    /** The delay before the restart for an exit at this {@code System.nanoTime()}, or empty if none is left. */
    Optional<Duration> afterExit(long now) {
        while (!recent.isEmpty() && now - recent.element() > Deadline.nanos(window)) {
            recent.remove();
        }
        if (recent.size() >= maxRestarts) {
            return Optional.empty();
        }
        // The cast saturates where a shift would overflow.
        Duration delay = Duration.ofNanos((long) Math.scalb((double) Deadline.nanos(firstDelay), recent.size()));
        recent.add(now);
        return Optional.of(delay);
    }

    String describeLimit() {
        String time = window.toNanosPart() == 0 ? window.toSeconds() + " s" : window.toMillis() + " ms";
        return "maxRestarts is " + maxRestarts + " in " + time;
    }
}
