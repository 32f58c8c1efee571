package dev.sluice.micrometer;

import dev.sluice.bridge.BridgeStatus;
import dev.sluice.transport.Transport;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.config.MeterFilter;
import io.micrometer.core.instrument.distribution.DistributionStatisticConfig;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import reactor.core.Disposable;

/**
 * Measures transports and bridges: their children, restarts, skipped lines, waiting bytes, sessions and refusals. The
 * figures are read when the registry publishes, so they cost a call nothing.
 *
 * <p>Make one for a registry. Transports that are watched under one name add up, and so do bridges, so a counter goes
 * on when one replaces another.
 */
public final class SluiceMeters {
    private static final Set<String> DURATIONS = Set.of(Side.CLIENT_DURATION, Side.SERVER_DURATION);

    private final MeterRegistry registry;
    private final Map<Tags, MeterGroup> groups = new HashMap<>();

    /**
     * Makes the meters of a registry.
     *
     * @param registry gets them as things are watched
     */
    public SluiceMeters(MeterRegistry registry) {
        this.registry = Objects.requireNonNull(registry, "registry");
    }

    /**
     * Gives the timers of {@link ObservationInterceptor} the histogram buckets that the conventions advise, from 10 ms
     * to 5 minutes. Buckets that another filter sets take their place.
     *
     * @return a filter to add to the registry before the first call
     */
    public static MeterFilter durationBuckets() {
        DistributionStatisticConfig buckets = DistributionStatisticConfig.builder()
                .serviceLevelObjectives(LongStream.of(
                                10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 30_000, 60_000, 120_000, 300_000)
                        .mapToDouble(millis -> millis * 1e6)
                        .toArray())
                .build();
        return new MeterFilter() {
            @Override
            public DistributionStatisticConfig configure(Meter.Id id, DistributionStatisticConfig config) {
                return DURATIONS.contains(id.getName()) ? config.merge(buckets) : config;
            }
        };
    }

    /**
     * Measures a transport until it closes. Its meters then stay, with the gauges at zero.
     *
     * @param name becomes the tag {@code sluice.name}
     * @param transport not started yet, and not wrapped, or its children and restarts cannot be seen
     * @return stops the watch; the meters of a name are removed when all of its watches are stopped
     */
    public Disposable watchTransport(String name, Transport transport) {
        TransportReadings readings = new TransportReadings(Objects.requireNonNull(transport, "transport"));
        Watch watch = open(name, "transport", readings);
        Disposable listening = readings.listen(watch::retire);
        return () -> {
            listening.dispose();
            watch.dispose();
        };
    }

    /**
     * Measures a bridge.
     *
     * @param name becomes the tag {@code sluice.name}
     * @param status usually {@code bridge::status}
     * @return stops the watch; the meters of a name are removed when all of its watches are stopped
     */
    public Disposable watchBridge(String name, Supplier<BridgeStatus> status) {
        return open(name, "bridge", new BridgeReadings(Objects.requireNonNull(status, "status")));
    }

    private synchronized Watch open(String name, String kind, Readings readings) {
        Tags tags = Tags.of(Attributes.NAME, Objects.requireNonNull(name, "name"), "sluice.kind", kind);
        MeterGroup group = groups.computeIfAbsent(tags, key -> new MeterGroup(registry, key));
        group.join(readings);
        return new Watch(tags, group, readings);
    }

    private synchronized void close(Tags tags, MeterGroup group) {
        if (group.leave()) {
            groups.remove(tags);
        }
    }

    private final class Watch implements Disposable {
        private final Tags tags;
        private final MeterGroup group;
        private final Readings readings;
        private final AtomicBoolean disposed = new AtomicBoolean();

        Watch(Tags tags, MeterGroup group, Readings readings) {
            this.tags = tags;
            this.group = group;
            this.readings = readings;
        }

        void retire() {
            group.retire(readings);
        }

        @Override
        public void dispose() {
            if (!disposed.getAndSet(true)) {
                retire();
                close(tags, group);
            }
        }
    }
}
