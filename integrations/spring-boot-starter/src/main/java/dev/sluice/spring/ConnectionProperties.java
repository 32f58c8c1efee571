package dev.sluice.spring;

import dev.sluice.transport.stdio.client.SupervisedTransport;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import org.springframework.util.unit.DataSize;

/**
 * The options of one of Spring AI's stdio connections, or of all.
 *
 * @param optional Whether the app starts without the connection if that cannot start.
 * @param environment Which of the app's environment variables the child gets, besides the connection's own.
 * @param workingDirectory Where the child runs. By default, where the app does.
 * @param maxLineBytes Length at which a line from the child ends it.
 * @param maxStderrLineBytes How much of each line of the child's stderr is logged.
 * @param exitGrace How long a close lets the child run before SIGTERM, and then again before SIGKILL.
 * @param maxRestarts How many restarts the window may hold. Zero never restarts.
 * @param restartWindow How long a restart counts towards the limit and the delay.
 * @param restartDelay Wait before a restart. It doubles for each earlier restart within the window.
 * @param handshakeTimeout How long a restarted child may take to answer initialize.
 */
record ConnectionProperties(
        @Nullable Boolean optional,
        @Nullable EnvironmentMode environment,
        @Nullable String workingDirectory,
        @Nullable DataSize maxLineBytes,
        @Nullable DataSize maxStderrLineBytes,
        @Nullable Duration exitGrace,
        @Nullable Integer maxRestarts,
        @Nullable Duration restartWindow,
        @Nullable Duration restartDelay,
        @Nullable Duration handshakeTimeout)
        implements ChildProperties {

    /** Fills in what is not set here. */
    ConnectionProperties over(ConnectionProperties base) {
        return new ConnectionProperties(
                either(optional, base.optional),
                either(environment, base.environment),
                either(workingDirectory, base.workingDirectory),
                either(maxLineBytes, base.maxLineBytes),
                either(maxStderrLineBytes, base.maxStderrLineBytes),
                either(exitGrace, base.exitGrace),
                either(maxRestarts, base.maxRestarts),
                either(restartWindow, base.restartWindow),
                either(restartDelay, base.restartDelay),
                either(handshakeTimeout, base.handshakeTimeout));
    }

    void applyTo(SupervisedTransport.Builder supervisor, Section section) {
        section.set("max-restarts", maxRestarts, supervisor::maxRestarts);
        section.set("restart-window", restartWindow, supervisor::restartWindow);
        section.set("restart-delay", restartDelay, supervisor::restartDelay);
        section.set("handshake-timeout", handshakeTimeout, supervisor::handshakeTimeout);
    }

    private static <T> @Nullable T either(@Nullable T own, @Nullable T base) {
        return own != null ? own : base;
    }
}
