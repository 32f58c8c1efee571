package dev.sluice.micrometer;

import java.util.Map;

/** The source of the figures of one transport or bridge. */
interface Readings {
    /** The figures as they are now, with the same keys each time. */
    Map<Measure, Long> read();
}
