package dev.sluice.micrometer;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The meters of one name, each the sum over the sources that have that name. A registry keeps the first meter that it
 * is given for a name and tags, so a source that replaces another cannot have meters of its own.
 *
 * <p>{@link SluiceMeters} guards {@link #join} and {@link #leave}. This object's lock guards the sources, and is never
 * held while the registry is called, since a registry may read a meter under a lock of its own.
 */
final class MeterGroup {
    private final MeterRegistry registry;
    private final Tags tags;
    private final Map<Measure, Meter> meters = new HashMap<>();
    private int watches;

    private final List<Readings> sources = new ArrayList<>();
    private final Map<Measure, Long> retiredTotals = new HashMap<>();

    MeterGroup(MeterRegistry registry, Tags tags) {
        this.registry = registry;
        this.tags = tags;
    }

    void join(Readings source) {
        source.read().keySet().forEach(measure -> meters.computeIfAbsent(measure, this::register));
        watches++;
        synchronized (this) {
            sources.add(source);
        }
    }

    /** Returns true if that was the last watch, and the meters are removed. */
    boolean leave() {
        if (--watches == 0) {
            meters.values().forEach(registry::remove);
        }
        return watches == 0;
    }

    /** Lets go of a source, and keeps its totals, so that no counter falls. */
    synchronized void retire(Readings source) {
        if (sources.remove(source)) {
            source.read().forEach((measure, value) -> {
                if (measure.isTotal()) {
                    retiredTotals.merge(measure, value, Long::sum);
                }
            });
        }
    }

    private synchronized double sum(Measure measure) {
        long sum = retiredTotals.getOrDefault(measure, 0L);
        for (Readings source : sources) {
            sum += source.read().getOrDefault(measure, 0L);
        }
        return (double) sum;
    }

    /** The functions hold this group, so the meters work even if the caller keeps no reference to anything. */
    private Meter register(Measure measure) {
        Tags all = tags.and(measure.tags());
        return measure.isTotal()
                ? FunctionCounter.builder(measure.name(), this, group -> sum(measure))
                        .description(measure.description())
                        .tags(all)
                        .register(registry)
                : Gauge.builder(measure.name(), () -> sum(measure))
                        .description(measure.description())
                        .tags(all)
                        .register(registry);
    }
}
