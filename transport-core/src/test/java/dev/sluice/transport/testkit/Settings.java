package dev.sluice.transport.testkit;

import java.time.Duration;
import org.slf4j.Logger;

/** The options with which a test of the contract needs its transport to be built. */
public record Settings(Logger logger, int maxLineBytes, long maxPendingBytes, Duration drainTimeout) {}
