package dev.sluice.transport.stdio.client.internal.supervision;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A supervisor's own options, each described at {@code SupervisedTransport.Builder}.
 *
 * @param hangTimeout null if a silent child is never ended
 */
public record Recovery(
        Duration restartDelay,
        int maxRestarts,
        Duration restartWindow,
        Duration handshakeTimeout,
        @Nullable Duration hangTimeout,
        boolean keepTrying,
        boolean restoreState) {}
