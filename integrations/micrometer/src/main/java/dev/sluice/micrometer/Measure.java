package dev.sluice.micrometer;

import io.micrometer.core.instrument.Tags;

/**
 * One figure of a transport or a bridge, and so one meter.
 *
 * @param isTotal true for a counter, and false for a gauge
 */
record Measure(String name, String description, boolean isTotal, Tags tags) {
    static final Measure CHILDREN = gauge("sluice.children", "Child processes that are running");
    static final Measure WAITING_BYTES =
            gauge("sluice.waiting.bytes", "Bytes of sent messages that the other side has not read");
    static final Measure SESSIONS = gauge("sluice.sessions", "Open sessions of a bridge");
    static final Measure BUFFERED_BYTES = gauge("sluice.buffered.bytes", "Bytes that a bridge holds for its clients");
    static final Measure RESTARTS = total("sluice.restarts", "Children that have been replaced", Tags.empty());
    static final Measure SKIPPED_LINES =
            total("sluice.skipped.lines", "Inbound lines that were malformed or too long", Tags.empty());

    static Measure refusals(String reason) {
        return total("sluice.refusals", "Messages that Sluice has refused or failed itself", Tags.of("reason", reason));
    }

    private static Measure gauge(String name, String description) {
        return new Measure(name, description, false, Tags.empty());
    }

    private static Measure total(String name, String description, Tags tags) {
        return new Measure(name, description, true, tags);
    }
}
