package dev.sluice.bridge.internal.limits;

import org.slf4j.Logger;

/** What all parts of one open bridge have in common. */
public record Facilities(Options options, Budget budget, Timers timers, Counters counters) {

    public Facilities(Options options, Counters counters) {
        this(options, new Budget(options), new Timers(options.logger()), counters);
    }

    public Logger log() {
        return options.logger();
    }
}
