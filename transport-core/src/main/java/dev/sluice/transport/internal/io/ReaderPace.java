package dev.sluice.transport.internal.io;

import dev.sluice.transport.internal.concurrent.Outcomes;
import dev.sluice.transport.internal.concurrent.Watchdog;
import dev.sluice.transport.internal.io.SendQueue.Send;
import dev.sluice.transport.internal.lifecycle.Role;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * What the reader does about the output, between messages. Any reader corks the output while it has more lines. A
 * server's reader also waits while its client is behind with reading, and writes a lone small reply itself, since a
 * hand-off would add a third to the round trip. A client's reader does neither: if both sides waited to write, they
 * would deadlock.
 */
final class ReaderPace implements Inbound.Pace {

    private static final int MAX_BYTES_TO_WRITE = 4096;

    private final Outbound outbound;
    private final WriterThread writer;
    private final Watchdog waits;
    private final long maxUnwrittenBytes;

    private volatile boolean mayWait;
    private volatile @Nullable Thread reader;
    private boolean writing;

    /** The watchdog is told of each wait for the client. */
    ReaderPace(Outbound outbound, WriterThread writer, Watchdog waits, Role role, long maxUnwrittenBytes) {
        this.outbound = outbound;
        this.writer = writer;
        this.waits = waits;
        this.maxUnwrittenBytes = maxUnwrittenBytes;
        this.mayWait = role == Role.SERVER;
    }

    void readerStarted() {
        reader = Thread.currentThread();
    }

    @Override
    public void beforeMessage(boolean more) {
        writer.setCorked(more);
        waitWhileClientIsBehind();
    }

    @Override
    public void beforeWait() {
        writer.setCorked(false);
        if (writer.hasTurnWaiting()) {
            writer.wake();
        }
    }

    void waitWhileClientIsBehind() {
        if (mayWait && outbound.pendingBytes() > maxUnwrittenBytes) {
            long ticket = waits.enter();
            outbound.awaitUnwrittenAtMost(maxUnwrittenBytes, () -> !mayWait);
            waits.exit(ticket);
        }
    }

    /** From now on the reader never waits for the output. */
    void stopWaiting() {
        mayWait = false;
        outbound.wakeWaiters();
    }

    /** Sees to it that a line which the current thread has just sent gets written. */
    void lineSent() {
        if (Thread.currentThread() == reader
                && mayWait
                && !writing
                && !writer.isCorked()
                && outbound.pendingBytes() <= MAX_BYTES_TO_WRITE) {
            writeOnReader();
        } else {
            writer.wake();
        }
    }

    private void writeOnReader() {
        // Sends made from a completion go to the writer's thread, so that a chain of them cannot overflow the stack.
        writing = true;
        long ticket = waits.enter();
        try {
            Queue<Send> written = writer.tryTurn();
            waits.exit(ticket);
            if (writer.hasTurnWaiting()) {
                writer.wake();
            }
            written.forEach(send -> Outcomes.succeed(send.sender(), null));
        } finally {
            waits.exit(ticket);
            writing = false;
        }
    }
}
