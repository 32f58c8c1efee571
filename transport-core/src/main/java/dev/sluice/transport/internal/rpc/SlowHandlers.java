package dev.sluice.transport.internal.rpc;

import dev.sluice.transport.internal.concurrent.Threads;
import dev.sluice.transport.internal.concurrent.Watchdog;
import dev.sluice.transport.internal.lifecycle.Warnings;
import dev.sluice.transport.internal.text.SafeText;
import java.time.Duration;
import org.slf4j.Logger;

/** Warns of a handler that holds the reader, since no other message is read meanwhile. */
final class SlowHandlers {

    private static final Duration PERIOD = Duration.ofMillis(250);
    private static final Duration LIMIT = Duration.ofSeconds(1);

    private final Warnings warnings;
    private final Watchdog watchdog = new Watchdog(PERIOD, this::stuck);

    /** Written before the watchdog is entered, and read by the clock after it has seen that. */
    private String method = "";

    SlowHandlers(Logger log) {
        this.warnings = new Warnings(log);
    }

    long enter(String handled) {
        // Storing a new object in this old one on every call would keep the collector busy.
        if (!method.equals(handled)) {
            method = handled;
        }
        return watchdog.enter();
    }

    void exit(long ticket) {
        watchdog.exit(ticket);
    }

    void inputEnded() {
        watchdog.stop();
    }

    private void stuck(long ticket, Duration atLeast) {
        String handled = method;
        if (atLeast.equals(LIMIT) && watchdog.isInside(ticket)) {
            String warning = "The handler of " + SafeText.quote(handled) + " has held the reader for over a second,"
                    + " and no other message is read meanwhile. Give the peer a handlerScheduler for handlers that block";
            new Threads("peer").run("warn", () -> warnings.warn(warning));
        }
    }
}
