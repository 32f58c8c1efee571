package dev.sluice.transport.stdio.client.internal.supervision;

import dev.sluice.transport.internal.concurrent.Deadline;
import dev.sluice.transport.internal.lifecycle.Faults;
import dev.sluice.transport.internal.lifecycle.Lifecycle;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** The supervisor's waits. Each throws the failure of what it waits for, or is interrupted by the close. */
record WaitsUntilClose(Lifecycle lifecycle) {

    <T> @Nullable T until(Mono<T> outcome) throws InterruptedException {
        CompletableFuture<T> future = outcome.toFuture();
        atMost(Deadline.FOREVER, future);
        return future.join();
    }

    /** Returns false if the time ran out. */
    boolean atMost(Duration time, Future<?> outcome) throws InterruptedException {
        // Code that ran on this thread, such as a logger, may have cleared the interrupt.
        if (lifecycle.isClosing()) {
            throw new InterruptedException();
        }
        try {
            outcome.get(Deadline.nanos(time), TimeUnit.NANOSECONDS);
            return true;
        } catch (TimeoutException late) {
            return false;
        } catch (ExecutionException failed) {
            throw Faults.of("The launch failed", Objects.requireNonNull(failed.getCause()));
        }
    }
}
