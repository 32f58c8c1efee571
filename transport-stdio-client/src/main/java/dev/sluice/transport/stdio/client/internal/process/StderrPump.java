package dev.sluice.transport.stdio.client.internal.process;

import dev.sluice.transport.internal.concurrent.Deadline;
import dev.sluice.transport.internal.concurrent.Outcomes;
import dev.sluice.transport.internal.concurrent.Threads;
import dev.sluice.transport.internal.text.SafeText;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;

/** Reads a child's stderr to its end, so that the child never blocks on it. Passes it on, and keeps the tail. */
final class StderrPump implements Runnable {

    private static final int TAIL_BYTES = 4096;

    /** More than the largest pipe holds, so whatever comes past this was not written by a child that has ended. */
    private static final long MAX_BYTES_AFTER_EXIT = 2 * 1024 * 1024;

    private final InputStream stderr;
    private final List<StderrLines> listeners;
    private final Logger log;

    private final byte[] tail = new byte[TAIL_BYTES];
    private int tailLength;
    private long bytesRead;
    private long nanosInPastReads;
    private long readingSince;
    private boolean reading;

    private volatile boolean stopped;
    private volatile boolean ended;

    StderrPump(InputStream stderr, List<StderrLines> listeners, Logger log) {
        this.listeners = listeners;
        this.stderr = stderr;
        this.log = log;
    }

    void startOn(Threads threads) {
        try {
            threads.start("stderr", this);
        } catch (OutOfMemoryError noThread) {
            ended = true;
            throw noThread;
        }
    }

    @Override
    public void run() {
        byte[] buffer = new byte[2 * TAIL_BYTES];
        try {
            for (int count = read(buffer); count >= 0 && !stopped; count = read(buffer)) {
                keepTail(buffer, count);
                for (StderrLines listener : listeners) {
                    listener.add(buffer, count);
                }
            }
        } catch (IOException | RuntimeException e) {
            if (!stopped) {
                Outcomes.contain(() -> log.warn("Reading the subprocess's stderr failed", e));
            }
        } finally {
            listeners.forEach(StderrLines::end);
            ended = true;
        }
    }

    /**
     * After the child's exit, waits for the pump to end, and returns false if another process holds the pipe. Only
     * the time spent in reads counts toward {@code patience}, so a slow logger has until {@code limit}.
     */
    boolean awaitEnd(Duration patience, Deadline limit) {
        long lastNano = nanosInReads() + patience.toNanos();
        long lastByte = bytesRead() + MAX_BYTES_AFTER_EXIT;
        boolean inTime = limit.poll(() -> ended || nanosInReads() > lastNano || bytesRead() > lastByte);
        return ended || !inTime;
    }

    /** Whatever a read that is under way brings is dropped. */
    void stop() {
        stopped = true;
    }

    /** The last bytes so far, escaped, less the final line break. */
    synchronized String tail() {
        int end = tailLength;
        while (end > 0 && (tail[end - 1] == '\n' || tail[end - 1] == '\r')) {
            end--;
        }
        return SafeText.escape(ByteBuffer.wrap(tail, 0, end), Integer.MAX_VALUE);
    }

    private int read(byte[] buffer) throws IOException {
        setReading(true);
        try {
            return stderr.read(buffer);
        } finally {
            setReading(false);
        }
    }

    private synchronized void setReading(boolean value) {
        nanosInPastReads = nanosInReads();
        readingSince = System.nanoTime();
        reading = value;
    }

    private synchronized long nanosInReads() {
        return nanosInPastReads + (reading ? System.nanoTime() - readingSince : 0);
    }

    private synchronized long bytesRead() {
        return bytesRead;
    }

    private synchronized void keepTail(byte[] bytes, int count) {
        int added = Math.min(count, TAIL_BYTES);
        int kept = Math.min(tailLength, TAIL_BYTES - added);
        System.arraycopy(tail, tailLength - kept, tail, 0, kept);
        System.arraycopy(bytes, count - added, tail, kept, added);
        tailLength = kept + added;
        bytesRead += count;
    }
}
