package dev.sluice.transport.internal.lifecycle;

import dev.sluice.transport.JsonLines;
import java.time.Duration;
import java.util.Objects;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The options that every transport has, checked as they are set. */
public record Options(
        Logger logger,
        int maxLineBytes,
        long maxPendingBytes,
        Duration drainTimeout,
        boolean closeOnShutdown,
        boolean skipLongLines) {

    public Options {
        Objects.requireNonNull(logger, "logger");
        positive("maxLineBytes", maxLineBytes);
        positive("maxPendingBytes", maxPendingBytes);
        notNegative("drainTimeout", drainTimeout);
    }

    public static Options defaults(Class<?> transport) {
        return defaults(LoggerFactory.getLogger(transport));
    }

    public static Options defaults(Logger logger) {
        return new Options(
                logger, JsonLines.DEFAULT_MAX_LINE_BYTES, 64L * 1024 * 1024, Duration.ofSeconds(30), true, false);
    }

    public Options withLogger(Logger value) {
        return new Options(value, maxLineBytes, maxPendingBytes, drainTimeout, closeOnShutdown, skipLongLines);
    }

    public Options withMaxLineBytes(int value) {
        return new Options(logger, value, maxPendingBytes, drainTimeout, closeOnShutdown, skipLongLines);
    }

    public Options withMaxPendingBytes(long value) {
        return new Options(logger, maxLineBytes, value, drainTimeout, closeOnShutdown, skipLongLines);
    }

    public Options withDrainTimeout(Duration value) {
        return new Options(logger, maxLineBytes, maxPendingBytes, value, closeOnShutdown, skipLongLines);
    }

    public Options withCloseOnShutdown(boolean value) {
        return new Options(logger, maxLineBytes, maxPendingBytes, drainTimeout, value, skipLongLines);
    }

    public Options withSkipLongLines(boolean value) {
        return new Options(logger, maxLineBytes, maxPendingBytes, drainTimeout, closeOnShutdown, value);
    }

    public static void positive(String option, long value) {
        if (value <= 0) {
            throw new IllegalArgumentException(option + " must be positive, but is " + value);
        }
    }

    public static Duration positive(String option, Duration value) {
        if (notNegative(option, value).isZero()) {
            throw new IllegalArgumentException(option + " must be positive, but is zero");
        }
        return value;
    }

    public static Duration notNegative(String option, Duration value) {
        if (Objects.requireNonNull(value, option).isNegative()) {
            throw new IllegalArgumentException(option + " must not be negative, but is " + value);
        }
        return value;
    }
}
