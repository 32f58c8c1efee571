package dev.sluice.transport;

import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.scheduler.Schedulers;

/**
 * Asks for a peer's next message, or holds off while its handlers are full. The pause is limited, since the message
 * that would free a handler (a cancellation, the end of input) may be behind the next request.
 */
final class ReadPause {

    private static final long MAX_PAUSE_SECONDS = 1;

    private final BooleanSupplier mustWait;
    private final Runnable readNext;

    private volatile boolean paused;

    /** A whole pause went by with no handler ending, so there is none until one does. */
    private volatile boolean stalled;

    private long pauses;
    private @Nullable Disposable timer;

    ReadPause(BooleanSupplier mustWait, Runnable readNext) {
        this.mustWait = mustWait;
        this.readNext = readNext;
    }

    void messageDone() {
        if (stalled || !mustWait.getAsBoolean()) {
            readNext.run();
            return;
        }
        synchronized (this) {
            long pause = ++pauses;
            paused = true;
            timer = Schedulers.parallel().schedule(() -> expire(pause), MAX_PAUSE_SECONDS, TimeUnit.SECONDS);
        }
        // A handler may have ended, or a call opened, just before the pause could be seen.
        resumeIfFree();
    }

    void handlerEnded() {
        if (stalled) {
            stalled = false;
        }
        resumeIfFree();
    }

    void callOpened() {
        resumeIfFree();
    }

    private void resumeIfFree() {
        if (paused && endPauseIf(() -> !mustWait.getAsBoolean(), false)) {
            readNext.run();
        }
    }

    private void expire(long pause) {
        if (endPauseIf(() -> pause == pauses, true)) {
            readNext.run();
        }
    }

    private synchronized boolean endPauseIf(BooleanSupplier condition, boolean expired) {
        if (!paused || !condition.getAsBoolean()) {
            return false;
        }
        paused = false;
        stalled = expired;
        if (timer != null && !expired) {
            timer.dispose();
        }
        return true;
    }
}
