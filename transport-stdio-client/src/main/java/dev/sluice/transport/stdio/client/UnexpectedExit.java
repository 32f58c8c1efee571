package dev.sluice.transport.stdio.client;

import java.util.Objects;
import java.util.OptionalInt;

/**
 * The facts about a child's end that nobody asked for.
 *
 * @param exitCode as {@link Process#exitValue()} reports it; empty if the child was killed for having stopped serving,
 *     or a supervisor's restart failed
 * @param stderr the last 4 KiB of the child's stderr, with bytes outside printable ASCII written as {@code \xNN}
 * @param cause what showed that the child had ended or stopped serving
 */
public record UnexpectedExit(OptionalInt exitCode, String stderr, Throwable cause) {

    /**
     * Checks that no fact is null.
     *
     * @param exitCode the exit code, or empty
     * @param stderr the end of stderr, which may be empty
     * @param cause what showed the end
     */
    public UnexpectedExit {
        Objects.requireNonNull(exitCode, "exitCode");
        Objects.requireNonNull(stderr, "stderr");
        Objects.requireNonNull(cause, "cause");
    }
}
