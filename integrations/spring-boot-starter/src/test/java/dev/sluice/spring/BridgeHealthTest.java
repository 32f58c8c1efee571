package dev.sluice.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.bridge.BridgeStatus;
import dev.sluice.spring.ManagedServer.State;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BridgeHealthTest {

    private final AtomicLong now = new AtomicLong();
    private final BridgeHealth health = new BridgeHealth(now::get);

    @Test
    void aFailedLaunchCountsOnlyUntilItIsTimeToLetARequestTryAgain() {
        assertThat(health.judge(status(false, 0))).isEqualTo(State.RUNNING);
        assertThat(health.judge(status(true, 1))).isEqualTo(State.FAILED);

        now.addAndGet(BridgeHealth.VERDICT_LIFETIME.toNanos() - 1);
        assertThat(health.judge(status(true, 1))).isEqualTo(State.FAILED);
        now.incrementAndGet();
        assertThat(health.judge(status(true, 1))).isEqualTo(State.RESTARTING);

        assertThat(health.judge(status(true, 2))).isEqualTo(State.FAILED);
        assertThat(health.judge(status(false, 2))).isEqualTo(State.RUNNING);
    }

    @Test
    void theSharedChildIsFailedForAsLongAsItHasNoRestartsLeft() {
        assertThat(health.judge(status(false, 0, BridgeStatus.State.RESTARTING)))
                .isEqualTo(State.RESTARTING);
        assertThat(health.judge(status(false, 0, BridgeStatus.State.FAILED))).isEqualTo(State.FAILED);
        now.addAndGet(BridgeHealth.VERDICT_LIFETIME.toNanos());
        assertThat(health.judge(status(false, 0, BridgeStatus.State.FAILED))).isEqualTo(State.FAILED);
    }

    @Test
    void oneUsersChildWithNoRestartsLeftDoesNotCount() {
        BridgeStatus.Child child = new BridgeStatus.Child(
                "child", OptionalLong.empty(), BridgeStatus.State.FAILED, Optional.of("user"), 0, 0);

        assertThat(health.judge(new BridgeStatus(List.of(child), List.of(), false, 0, 0, 0, Map.of())))
                .isEqualTo(State.RUNNING);
    }

    @Test
    void oneFailedLaunchDoesNotCountWhileAnotherChildServes() {
        assertThat(health.judge(status(true, 1, BridgeStatus.State.RUNNING))).isEqualTo(State.RUNNING);
    }

    private static BridgeStatus status(boolean lastLaunchFailed, long failures, BridgeStatus.State... states) {
        List<BridgeStatus.Child> children = Stream.of(states)
                .map(state -> new BridgeStatus.Child("child", OptionalLong.empty(), state, Optional.empty(), 0, 0))
                .toList();
        return new BridgeStatus(children, List.of(), lastLaunchFailed, 0, 0, 0, Map.of("launch_failed", failures));
    }
}
