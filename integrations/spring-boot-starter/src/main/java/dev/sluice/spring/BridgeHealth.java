package dev.sluice.spring;

import dev.sluice.bridge.BridgeStatus;
import dev.sluice.spring.ManagedServer.State;
import java.time.Duration;
import java.util.function.LongSupplier;

/**
 * Judges one bridge. A bridge launches on demand, so it is well with no child unless a launch has just failed.
 *
 * <p>That verdict expires. An app that is not ready gets no requests, and only a request would launch again.
 */
final class BridgeHealth {

    static final Duration VERDICT_LIFETIME = Duration.ofSeconds(30);

    private final LongSupplier nanoTime;
    private volatile boolean customizerFailed;
    private long judgedFailures = -1;
    private long judgedAt;

    BridgeHealth(LongSupplier nanoTime) {
        this.nanoTime = nanoTime;
    }

    /** A launch that the app's own code stops, as for a user with no token, says nothing of the server. */
    void setCustomizerFailed(boolean failed) {
        customizerFailed = failed;
    }

    synchronized State judge(BridgeStatus status) {
        if (has(status, BridgeStatus.State.RUNNING)) {
            return State.RUNNING;
        }
        if (!status.lastLaunchFailed() || customizerFailed) {
            judgedFailures = -1;
            return has(status, BridgeStatus.State.RESTARTING) ? State.RESTARTING : State.RUNNING;
        }
        // A child that is restarting is launched again with no request, so its verdict stays fresh.
        return isRecent(status) || has(status, BridgeStatus.State.RESTARTING) ? State.FAILED : State.RESTARTING;
    }

    private boolean isRecent(BridgeStatus status) {
        long failures = status.refusals().getOrDefault("launch_failed", 0L)
                + status.refusals().getOrDefault("child_ended", 0L);
        if (failures != judgedFailures) {
            judgedFailures = failures;
            judgedAt = nanoTime.getAsLong();
        }
        return nanoTime.getAsLong() - judgedAt < VERDICT_LIFETIME.toNanos();
    }

    private static boolean has(BridgeStatus status, BridgeStatus.State state) {
        return status.children().stream().anyMatch(child -> child.state() == state);
    }
}
