package dev.sluice.transport.stdio.client;

import dev.sluice.transport.internal.Text;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import org.slf4j.Logger;

/** Reads a child's stderr to its end, so that the child never blocks on it. Logs each line's start, and keeps the tail. */
final class StderrPump implements Runnable {

    private static final int TAIL_BYTES = 4096;

    private final InputStream stderr;
    private final int maxLineBytes;
    private final Logger log;

    private final ByteArrayOutputStream line = new ByteArrayOutputStream();
    private boolean lineWasLogged;
    private boolean loggingFailed;

    private final byte[] tail = new byte[TAIL_BYTES];
    private int tailLength;

    StderrPump(InputStream stderr, int maxLineBytes, Logger log) {
        this.stderr = stderr;
        this.maxLineBytes = maxLineBytes;
        this.log = log;
    }

    @Override
    public void run() {
        byte[] buffer = new byte[2 * TAIL_BYTES];
        try {
            for (int count = stderr.read(buffer); count >= 0; count = stderr.read(buffer)) {
                keepTail(buffer, count);
                logLines(buffer, count);
            }
        } catch (IOException | RuntimeException e) {
            log.warn("Reading the subprocess's stderr failed", e);
        }
        if (line.size() > 0) {
            endLine();
        }
    }

    /** The last bytes so far, escaped, less the final line break. */
    synchronized String tail() {
        int end = tailLength;
        while (end > 0 && (tail[end - 1] == '\n' || tail[end - 1] == '\r')) {
            end--;
        }
        return Text.escape(ByteBuffer.wrap(tail, 0, end), Integer.MAX_VALUE);
    }

    private synchronized void keepTail(byte[] bytes, int count) {
        int added = Math.min(count, TAIL_BYTES);
        int kept = Math.min(tailLength, TAIL_BYTES - added);
        System.arraycopy(tail, tailLength - kept, tail, 0, kept);
        System.arraycopy(bytes, count - added, tail, kept, added);
        tailLength = kept + added;
    }

    private void logLines(byte[] bytes, int count) {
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
                log.info("Subprocess stderr: {}", Text.escape(ByteBuffer.wrap(bytes, 0, length), maxLineBytes));
            }
        } catch (RuntimeException e) {
            if (!loggingFailed) {
                loggingFailed = true;
                log.warn("Logging the subprocess's stderr failed", e);
            }
        }
    }
}
