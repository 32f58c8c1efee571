package dev.sluice.transport.stdio.client.internal.supervision;

import dev.sluice.transport.internal.concurrent.Deadline;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Queue;

/** Decides whether an exit is followed by a restart, and how soon. */
final class RestartPolicy {

    private static final Duration FIRST_PAUSE = Duration.ofSeconds(1);
    private static final Duration MAX_PAUSE = Duration.ofMinutes(1);

    private final Duration firstDelay;
    private final int maxRestarts;
    private final Duration window;
    private final Queue<Long> recent = new ArrayDeque<>();
    private Duration pause = FIRST_PAUSE;

    /** When the last exit was, or when the pause after it ends. */
    private long troubleEnded;

    RestartPolicy(Duration firstDelay, int maxRestarts, Duration window) {
        this.firstDelay = firstDelay;
        this.maxRestarts = maxRestarts;
        this.window = window;
    }

    /**
     * The delay before the restart for an exit at this {@code System.nanoTime()}, or empty if none is left. Restarts grow
     * old only once a child has been ready again, so those that fail count however long they take.
     */
    Optional<Duration> afterExit(long now, boolean wasReady) {
        while (wasReady && !recent.isEmpty() && now - recent.element() > Deadline.nanos(window)) {
            recent.remove();
        }
        if (wasReady && now - troubleEnded > Deadline.nanos(window)) {
            pause = FIRST_PAUSE;
        }
        troubleEnded = now;
        if (recent.size() >= maxRestarts) {
            return Optional.empty();
        }
        // The cast saturates where a shift would overflow.
        Duration delay = Duration.ofNanos((long) Math.scalb((double) Deadline.nanos(firstDelay), recent.size()));
        recent.add(now);
        pause = FIRST_PAUSE;
        return Optional.of(delay);
    }

    /** The pause before another try when no restart is left. It doubles each time. */
    Duration nextPause() {
        Duration next = pause;
        troubleEnded += next.toNanos();
        pause = Collections.min(List.of(pause.multipliedBy(2), MAX_PAUSE));
        return next;
    }

    String describeLimit() {
        String time = window.toNanosPart() == 0 ? window.toSeconds() + " s" : window.toMillis() + " ms";
        return "maxRestarts is " + maxRestarts + " in " + time;
    }
}
