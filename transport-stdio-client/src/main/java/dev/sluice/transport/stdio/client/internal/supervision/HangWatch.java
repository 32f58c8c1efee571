package dev.sluice.transport.stdio.client.internal.supervision;

import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.concurrent.Threads;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import reactor.core.Disposable;
import reactor.core.Disposables;

/**
 * Notices a child that owes an answer and has gone silent. With a timeout it probes the child after half of it, and ends
 * the child after all of it. With none it warns once. It sets no timer while the child owes nothing.
 */
final class HangWatch {

    private static final Duration WARN_AFTER = Duration.ofMinutes(1);

    /** What the watch needs of a child. */
    interface Watched {

        /** How long the child has owed an answer and written nothing, or empty if it owes none. */
        Optional<Duration> silence();

        void probe();

        void end(TransportException cause);
    }

    private final Watched child;
    private final @Nullable Duration timeout;
    private final Duration limit;
    private final Threads threads;
    private final Logger log;
    private final AtomicBoolean watching = new AtomicBoolean();
    private final Disposable.Swap timer = Disposables.swap();
    private volatile boolean probed;

    HangWatch(Watched child, @Nullable Duration timeout, Threads threads, Logger log) {
        this.child = child;
        this.timeout = timeout;
        this.limit = timeout == null ? WARN_AFTER : timeout;
        this.threads = threads;
        this.log = log;
    }

    void requestSent() {
        if (!watching.get() && !watching.getAndSet(true)) {
            lookIn(limit.dividedBy(2));
        }
    }

    void stop() {
        timer.dispose();
    }

    private void lookIn(Duration delay) {
        if (!timer.isDisposed()) {
            timer.replace(threads.runLater(delay, "hang", this::look));
        }
    }

    private void look() {
        Duration silence = child.silence().orElse(null);
        Duration half = limit.dividedBy(2);
        if (silence == null) {
            probed = false;
            watching.set(false);
            // A request that was sent just now may have seen the watch still running.
            if (child.silence().isPresent()) {
                requestSent();
            }
        } else if (silence.compareTo(half) < 0) {
            probed = false;
            lookIn(half.minus(silence));
        } else if (!probed || silence.compareTo(limit) < 0) {
            // However late this look comes, the child gets the second half to answer its probe.
            probed = true;
            if (timeout != null) {
                child.probe();
            }
            lookIn(half);
        } else if (timeout == null) {
            log.warn(
                    "The subprocess owes an answer and has been silent for {} s. Set hangTimeout to restart one that hangs",
                    silence.toSeconds());
        } else {
            child.end(new TransportException("It owed an answer, and stayed silent for " + limit.toMillis()
                    + " ms though it was probed (hangTimeout)"));
        }
    }
}
