package dev.sluice.transport.internal;

import dev.sluice.transport.Transport;
import dev.sluice.transport.TransportException;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.slf4j.Logger;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.util.context.Context;

/** The four steps of a close. They run once, in order, on a thread that does nothing else. */
final class CloseSequence {

    private final Lifecycle lifecycle;
    private final Options options;
    private final Logger log;
    private final Steps steps;
    private final Drain drain;
    private final Sinks.Empty<Void> closed = Sinks.empty();
    private final Sinks.Empty<Void> finished = Sinks.empty();

    private volatile @Nullable Deadline hurriedTo;
    private volatile @Nullable Deadline current;
    private volatile boolean released;
    private volatile boolean signalled;

    CloseSequence(Lifecycle lifecycle, Transport owner, Options options, Threads threads, Steps steps) {
        this.lifecycle = lifecycle;
        this.options = options;
        this.log = options.logger();
        this.steps = steps;
        this.drain = new Drain(threads, Context.of(owner, true), failure -> failed("Drain work failed", failure));
    }

    void run() {
        attempt(this::hangUp);
        Deadline deadline = newDeadline();

        // 1. Reading ends.
        attempt(() -> steps.endInput(lifecycle.fault(), deadline));

        // 2. The drain runs, and can still send.
        int cancelled = drain.run(deadline, () -> attempt(() -> steps.flush(deadline)));

        // 3. The transport becomes closed.
        lifecycle.becomeClosed();
        attempt(() -> warnOfLosses(cancelled, steps.release()));
        lifecycle.endReports();
        ShutdownHook.remove(lifecycle);
        released = true;

        // 4. It says so, and then close() completes.
        attempt(closed::tryEmitEmpty);
        attempt(finished::tryEmitEmpty);
        signalled = true;
    }

    Disposable onDrain(Publisher<Void> work) {
        return drain.add(work);
    }

    Mono<Void> closed() {
        return closed.asMono();
    }

    Mono<Void> finished() {
        return finished.asMono();
    }

    boolean hasReleased() {
        return released;
    }

    boolean hasSignalled() {
        return signalled;
    }

    /** Ends the first two steps by this deadline, if the drain timeout has not by then. */
    void hurry(Deadline limit) {
        hurriedTo = limit;
        Deadline running = current;
        if (running != null) {
            running.shortenTo(limit);
        }
    }

    private void hangUp() {
        boolean opened = lifecycle.awaitOpened();
        TransportException cause = steps.hangUp(lifecycle.fault());
        lifecycle.explainFault(cause);
        if (cause != null) {
            lifecycle.report(cause);
            if (opened) {
                log.warn("Closing the transport: {}", cause.getMessage());
            }
        }
    }

    private Deadline newDeadline() {
        Deadline deadline = Deadline.after(options.drainTimeout());
        current = deadline;
        Deadline limit = hurriedTo;
        if (limit != null) {
            deadline.shortenTo(limit);
        }
        return deadline;
    }

    private void warnOfLosses(int cancelledWork, int failedSends) {
        if (cancelledWork > 0 || failedSends > 0) {
            log.warn(
                    "The drain did not end within drainTimeout ({} ms): cancelled {} drain task(s), failed {} waiting send(s)",
                    options.drainTimeout().toMillis(),
                    cancelledWork,
                    failedSends);
        }
    }

    /** A close never fails: whatever one step throws, the next still runs. */
    private void attempt(Runnable step) {
        try {
            step.run();
        } catch (Throwable failure) {
            failed("A step of the close failed", failure);
        }
    }

    private void failed(String what, Throwable failure) {
        log.warn(what, failure);
        lifecycle.report(failure);
    }
}
