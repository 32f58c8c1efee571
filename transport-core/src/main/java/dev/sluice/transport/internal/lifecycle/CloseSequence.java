package dev.sluice.transport.internal.lifecycle;

import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.concurrent.Deadline;
import org.jspecify.annotations.Nullable;

/** The steps of a close, in order. It keeps no state: {@link Lifecycle} runs it once, and then signals the end. */
record CloseSequence(Lifecycle lifecycle, Endpoint endpoint, Drain drain, Deadline deadline) {

    void run(@Nullable TransportException fault) {
        attempt(() -> hangUp(fault));
        deadline.shortenTo(Deadline.after(endpoint.options.drainTimeout()));

        // 1. Reading ends.
        attempt(() -> endpoint.endInput(deadline));

        // 2. The drain runs, and can still send.
        attempt(() -> drain.run(deadline, () -> attempt(() -> endpoint.flush(deadline))));

        // 3. The transport becomes closed.
        lifecycle.becomeClosed();
        attempt(() -> warnOfLosses(drain.cancelled(), endpoint.release()));
    }

    private void hangUp(@Nullable TransportException fault) {
        TransportException cause = endpoint.hangUp(fault);
        lifecycle.explainFault(cause);
        if (cause != null) {
            lifecycle.report(cause);
            // The cause of a failed start is its subscriber's to log.
            if (lifecycle.wasStarted()) {
                endpoint.log.warn("Closing the transport: {}", cause.getMessage());
            }
        }
    }

    private void warnOfLosses(int cancelledWork, int failedSends) {
        if (cancelledWork > 0 || failedSends > 0) {
            endpoint.log.warn(
                    "The drain did not end within drainTimeout ({} ms): cancelled {} drain task(s), failed {} waiting send(s)",
                    endpoint.options.drainTimeout().toMillis(),
                    cancelledWork,
                    failedSends);
        }
    }

    /** A close never fails: whatever one step throws, the next still runs. */
    private void attempt(Runnable step) {
        try {
            step.run();
        } catch (Throwable failure) {
            lifecycle.warn("A step of the close failed", failure);
        }
    }
}
