package dev.sluice.bridge;

import java.time.Duration;
import java.util.function.LongSupplier;
import org.slf4j.Logger;

/** What {@link McpBridge.Builder} was told; each option is described there. */
record Options(
        AllowList allowedHosts,
        AllowList allowedOrigins,
        int maxBodyBytes,
        int maxChildren,
        int maxOpenRequests,
        int maxStreamBufferBytes,
        Duration idleTimeout,
        Duration keepAliveInterval,
        Duration probeTimeout,
        Duration drainTimeout,
        boolean sharedChild,
        Logger logger,
        LongSupplier nanoTime) {

    private static final Duration MIN_TIME = Duration.ofMillis(1);
    private static final Duration MAX_TIME = Duration.ofDays(36_500);

    /** The time in nanoseconds, by which every age is measured. */
    long now() {
        return nanoTime.getAsLong();
    }

    static int positive(int value, String option) {
        if (value <= 0) {
            throw new IllegalArgumentException(option + " must be positive, not " + value);
        }
        return value;
    }

    /** A time that stands for "never" is cut to one that can be counted in nanoseconds. */
    static Duration positive(Duration value, String option) {
        if (value.compareTo(MIN_TIME) < 0) {
            throw new IllegalArgumentException(option + " must be at least 1 ms, not " + value);
        }
        return value.compareTo(MAX_TIME) > 0 ? MAX_TIME : value;
    }
}
