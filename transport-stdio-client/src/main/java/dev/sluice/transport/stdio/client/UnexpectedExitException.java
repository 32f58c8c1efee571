package dev.sluice.transport.stdio.client;

import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.text.SafeText;
import dev.sluice.transport.stdio.client.internal.supervision.FailedRestartException;
import java.util.Objects;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/** The child has gone. The message gives its exit code, or why it was killed, and the end of its stderr. */
public final class UnexpectedExitException extends TransportException {

    private static final long serialVersionUID = 1L;

    /** A shell and the JDK both report death by signal N as this plus N. */
    private static final int SIGNAL_BASE = 128;

    private static final int MAX_SIGNAL = 64;

    /** The exit code, or null. An {@code OptionalInt} cannot be serialised. */
    private final @Nullable Integer exitCode;

    /** The end of stderr. */
    private final String stderr;

    /**
     * Creates the failure.
     *
     * @param exit the facts, whose cause becomes this exception's
     */
    public UnexpectedExitException(UnexpectedExit exit) {
        this("The subprocess", exit);
    }

    UnexpectedExitException(String subject, UnexpectedExit exit) {
        super(subject + " " + describe(exit), exit.cause());
        this.exitCode = exit.exitCode().isPresent() ? exit.exitCode().getAsInt() : null;
        this.stderr = exit.stderr();
    }

    /** {@return the facts; after a supervisor's last restart, those of the last exit} */
    public UnexpectedExit exit() {
        return new UnexpectedExit(
                exitCode == null ? OptionalInt.empty() : OptionalInt.of(exitCode),
                stderr,
                Objects.requireNonNull(getCause()));
    }

    private static String describe(UnexpectedExit exit) {
        String stderr = exit.stderr().isEmpty() ? "" : ". Its stderr ended with: " + exit.stderr();
        if (exit.cause() instanceof FailedRestartException) {
            return "could not be restarted. " + SafeText.describe(exit.cause());
        }
        if (exit.exitCode().isEmpty()) {
            return "stopped serving and was ended. " + SafeText.describe(exit.cause()) + stderr;
        }
        int code = exit.exitCode().getAsInt();
        int signal = code - SIGNAL_BASE;
        return "exited with code " + code + (signal > 0 && signal <= MAX_SIGNAL ? " (signal " + signal + ")" : "")
                + stderr;
    }
}
