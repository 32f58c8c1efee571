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
    private volatile boolean launchWasCustom;
    private long judgedFailures = -1;
    private long judgedAt;

    BridgeHealth(LongSupplier nanoTime) {
        this.nanoTime = nanoTime;
    }

    /**
     * A launch that the app's code has stopped, or has shaped for one user, says nothing of the server. That user's
     * token may be missing or wrong.
     */
    void setLaunchWasCustom(boolean custom) {
        launchWasCustom = custom;
    }

    synchronized State judge(BridgeStatus status) {
        // This child is launched again with no request, so its verdict need not expire.
        if (isCommonChild(status, BridgeStatus.State.FAILED)) {
            return State.FAILED;
        }
        if (cannotLaunch(status)) {
            return isRecent(status) ? State.FAILED : State.RESTARTING;
        }
        judgedFailures = -1;
        return isCommonChild(status, BridgeStatus.State.RESTARTING) ? State.RESTARTING : State.RUNNING;
    }

    /** Whether no child serves and the latest launch has failed, however long ago. */
    boolean cannotLaunch(BridgeStatus status) {
        return status.lastLaunchFailed()
                && !launchWasCustom
                && status.children().stream().noneMatch(child -> child.state() == BridgeStatus.State.RUNNING);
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

    /** One user's child in trouble is that user's matter alone. */
    private static boolean isCommonChild(BridgeStatus status, BridgeStatus.State state) {
        return status.children().stream()
                .anyMatch(child -> child.state() == state && child.principal().isEmpty());
    }
}
