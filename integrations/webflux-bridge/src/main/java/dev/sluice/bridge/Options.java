package dev.sluice.bridge;

import java.time.Duration;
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
        Logger logger) {}
