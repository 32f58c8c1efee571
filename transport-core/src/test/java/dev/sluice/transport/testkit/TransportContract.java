package dev.sluice.transport.testkit;

/**
 * The tests that every {@link dev.sluice.transport.Transport} passes. A JUnit 5 test class implements this interface
 * and its one method, {@code connect}.
 */
public interface TransportContract
        extends StartRules, InboundRules, SendRules, CloseRules, ReentrancyRules, ServeRules {}
