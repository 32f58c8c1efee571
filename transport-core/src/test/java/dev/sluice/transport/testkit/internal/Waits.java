package dev.sluice.transport.testkit.internal;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;
import reactor.core.publisher.Mono;

/** Bounded waits. The bound only ends a test that has failed: it is generous, and less than any timeout of Sluice's. */
public final class Waits {

    public static final Duration PATIENCE = Duration.ofSeconds(25);

    /** How long a test watches for something that must not happen. */
    public static final Duration QUIET = Duration.ofMillis(200);

    private Waits() {}

    public static void eventually(ThrowingRunnable assertion) {
        Awaitility.await()
                .atMost(PATIENCE)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(5))
                .pollInSameThread()
                .untilAsserted(assertion);
    }

    /** The assertion comes to hold, and goes on holding for a moment. */
    public static void steadily(ThrowingRunnable assertion) {
        Awaitility.await()
                .atMost(PATIENCE)
                .during(QUIET)
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(10))
                .pollInSameThread()
                .untilAsserted(assertion);
    }

    public static <T> T resultOf(Future<T> future) {
        try {
            return future.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
        } catch (ExecutionException | InterruptedException | TimeoutException e) {
            throw new AssertionError("Expected a result", e);
        }
    }

    public static Throwable failureOf(Future<?> future) {
        try {
            throw new AssertionError(
                    "Expected a failure, but got " + future.get(PATIENCE.toSeconds(), TimeUnit.SECONDS));
        } catch (ExecutionException e) {
            return e.getCause();
        } catch (InterruptedException | TimeoutException e) {
            throw new AssertionError("Expected a failure", e);
        }
    }

    public static Throwable failureOf(Mono<?> mono) {
        return failureOf(mono.toFuture());
    }

    public static void await(CountDownLatch latch) {
        try {
            if (!latch.await(PATIENCE.toSeconds(), TimeUnit.SECONDS)) {
                throw new AssertionError("The latch was not counted down");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
