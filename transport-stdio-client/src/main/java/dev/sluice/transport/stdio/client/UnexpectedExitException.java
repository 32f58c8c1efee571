package dev.sluice.transport.stdio.client;

import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.text.SafeText;
import dev.sluice.transport.stdio.client.internal.process.FailedStartException;
import dev.sluice.transport.stdio.client.internal.supervision.FailedRestartException;
import dev.sluice.transport.stdio.client.internal.supervision.RequestedRestartException;
import java.io.File;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.stream.Collectors;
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
        if (exit.cause() instanceof FailedRestartException) {
            return "could not be restarted. " + SafeText.describe(exit.cause());
        }
        if (exit.cause() instanceof RequestedRestartException) {
            return "was ended for a restart that was requested";
        }
        String stderr = (exit.cause() instanceof FailedStartException start ? start.hint() : "")
                + describeStderr(exit.stderr());
        if (exit.exitCode().isEmpty()) {
            return "stopped serving and was ended. " + SafeText.describe(exit.cause()) + stderr;
        }
        int code = exit.exitCode().getAsInt();
        return "exited with code " + code + meaningOf(code) + stderr;
    }

    /** Windows has no signals. A crash there leaves a negative code, which its manuals list in hexadecimal. */
    private static String meaningOf(int code) {
        if (File.separatorChar == '\\') {
            return code < 0 ? String.format(" (0x%08X)", code) : "";
        }
        int signal = code - SIGNAL_BASE;
        return signal > 0 && signal <= MAX_SIGNAL ? " (signal " + signal + ")" : "";
    }

    private static String describeStderr(String escaped) {
        List<String> lines = List.of(SafeText.unescape(escaped).split("\r?\n"));
        String before = lines.size() == 1 ? " " : "\n    ";
        return escaped.isEmpty()
                ? ""
                : lines.stream()
                        .map(SafeText::readable)
                        .collect(Collectors.joining(before, ". Its stderr ended with:" + before, ""));
    }
}
