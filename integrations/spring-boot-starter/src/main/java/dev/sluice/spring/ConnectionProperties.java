package dev.sluice.spring;

import dev.sluice.spring.ChildProperties.EnvironmentMode;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.util.unit.DataSize;

/**
 * The options of one of Spring AI's stdio connections, or of all.
 *
 * @param optional Whether the app starts, and stays healthy, without the connection.
 * @param fillArgs Whether a placeholder with no env: prefix in the args of the mcpServers file is filled from Spring's environment.
 * @param environment Which of the app's environment variables the child gets, besides the connection's own.
 * @param passEnv Names of the app's environment variables that the child gets in any case.
 * @param workingDirectory Where the child runs. By default, where the app does.
 * @param maxLineBytes Length at which a line from the child is too long.
 * @param skipLongLines Whether a line that is too long fails only its call. If not, it ends the child.
 * @param maxStderrLineBytes Where each line of the child's stderr is cut, and logged in ASCII. By default, whole lines
 *     are logged.
 * @param exitGrace How long a close lets the child run before SIGTERM, and then again before SIGKILL.
 * @param hangTimeout How long a child that owes an answer may be silent before it is restarted. By default, for ever.
 * @param maxRestarts How many restarts the window may hold. Zero never restarts.
 * @param restartWindow How long a restart counts towards the limit and the delay.
 * @param restartDelay Wait before a restart. It doubles for each earlier restart within the window.
 * @param keepTrying Whether a connection that is down is launched again, at least once a minute. It has no effect if
 *     max-restarts is zero.
 * @param restoreState Whether a restarted child is given the log level and the subscriptions of the one before.
 * @param handshakeTimeout How long a child may take to answer initialize. If it is not set and Spring AI's
 *     request-timeout is longer, the first child has that long.
 */
record ConnectionProperties(
        @Nullable Boolean optional,
        @Nullable Boolean fillArgs,
        @Nullable EnvironmentMode environment,
        @Nullable List<String> passEnv,
        @Nullable String workingDirectory,
        @Nullable DataSize maxLineBytes,
        @Nullable Boolean skipLongLines,
        @Nullable DataSize maxStderrLineBytes,
        @Nullable Duration exitGrace,
        @Nullable Duration hangTimeout,
        @Nullable Integer maxRestarts,
        @Nullable Duration restartWindow,
        @Nullable Duration restartDelay,
        @Nullable Boolean keepTrying,
        @Nullable Boolean restoreState,
        @Nullable Duration handshakeTimeout)
        implements ChildProperties {}
