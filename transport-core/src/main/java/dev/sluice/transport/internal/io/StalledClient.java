package dev.sluice.transport.internal.io;

import dev.sluice.transport.internal.concurrent.Deadline;
import dev.sluice.transport.internal.concurrent.Watchdog;
import dev.sluice.transport.internal.lifecycle.Lifecycle;
import java.time.Duration;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a server from waiting for ever on a client that has closed the input and reads no more replies. The reader
 * waits for that client, so it cannot see the end of input itself.
 */
final class StalledClient {

    /** A pipe may hold this much of what a client wrote before it closed the input. */
    private static final long PIPE_BYTES = 2L * Input.BUFFER_BYTES;

    final Watchdog readerWaits = new Watchdog(Duration.ofMillis(100), this::readerIsStuck);

    private final Lifecycle lifecycle;
    private final Outbound outbound;
    private final Duration drainTimeout;
    private final long maxUnwrittenBytes;

    private volatile @Nullable Input input;

    // Only the clock's thread uses these.
    private long written = -1;
    private Deadline giveUpAt = Deadline.never();

    StalledClient(Lifecycle lifecycle, Outbound outbound, Duration drainTimeout, long maxUnwrittenBytes) {
        this.lifecycle = lifecycle;
        this.outbound = outbound;
        this.drainTimeout = drainTimeout;
        this.maxUnwrittenBytes = maxUnwrittenBytes;
    }

    void watch(Input opened) {
        input = opened;
    }

    /** The client gets the whole drain timeout, counted from the end of input or from the last bytes that it took. */
    private void readerIsStuck(long ticket, Duration stuck) {
        long room = PIPE_BYTES + Math.max(0, maxUnwrittenBytes - outbound.pendingBytes());
        if (!Objects.requireNonNull(input).readAhead(room, () -> readerWaits.isInside(ticket))) {
            return;
        }
        if (written != outbound.totalWritten()) {
            written = outbound.totalWritten();
            giveUpAt = Deadline.after(drainTimeout);
        } else if (giveUpAt.hasPassed() && lifecycle.beginClose(null)) {
            lifecycle.hurry(giveUpAt);
        }
    }
}
