package dev.sluice.transport.stdio.client.internal.process;

import dev.sluice.transport.internal.text.SafeText;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import org.slf4j.Logger;

/** Logs the start of each line of a child's stderr. It never throws: a child whose stderr is not read would block. */
final class StderrLog {

    private final int maxLineBytes;
    private final Logger log;

    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private boolean lineWasLogged;
    private boolean loggingFailed;

    StderrLog(int maxLineBytes, Logger log) {
        this.maxLineBytes = maxLineBytes;
        this.log = log;
    }

    void add(byte[] bytes, int count) {
        for (int i = 0; i < count; i++) {
            if (bytes[i] == '\n') {
                endLine();
            } else if (!lineWasLogged) {
                line.write(bytes[i]);
                // No more of it would be shown, and its end may never come.
                if (line.size() > maxLineBytes) {
                    logLine();
                }
            }
        }
    }

    /** Logs a last line that has no newline. */
    void end() {
        if (line.size() > 0) {
            endLine();
        }
    }

    void warn(String what, Throwable failure) {
        try {
            log.warn(what, failure);
        } catch (RuntimeException | Error ignored) {
            // There is nowhere left to say it.
        }
    }

    private void endLine() {
        if (!lineWasLogged) {
            logLine();
        }
        lineWasLogged = false;
    }

    private void logLine() {
        byte[] bytes = line.toByteArray();
        line.reset();
        lineWasLogged = true;
        int length = bytes.length > 0 && bytes[bytes.length - 1] == '\r' ? bytes.length - 1 : bytes.length;
        try {
            if (log.isInfoEnabled()) {
                log.info("Subprocess stderr: {}", SafeText.escape(ByteBuffer.wrap(bytes, 0, length), maxLineBytes));
            }
        } catch (RuntimeException | Error e) {
            if (!loggingFailed) {
                loggingFailed = true;
                warn("Logging the subprocess's stderr failed", e);
            }
        }
    }
}
