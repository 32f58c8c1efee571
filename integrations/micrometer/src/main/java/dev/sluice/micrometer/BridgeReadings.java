package dev.sluice.micrometer;

import dev.sluice.bridge.BridgeStatus;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Supplier;

/** The figures of a bridge, which keeps its own totals. */
final class BridgeReadings implements Readings {
    private final Supplier<BridgeStatus> bridge;

    BridgeReadings(Supplier<BridgeStatus> bridge) {
        this.bridge = bridge;
    }

    @Override
    public Map<Measure, Long> read() {
        BridgeStatus status = bridge.get();
        Map<Measure, Long> figures = new HashMap<>();
        figures.put(
                Measure.CHILDREN,
                status.children().stream()
                        .filter(child -> child.pid().isPresent())
                        .count());
        figures.put(
                Measure.WAITING_BYTES,
                status.children().stream()
                        .mapToLong(BridgeStatus.Child::waitingBytes)
                        .sum());
        figures.put(Measure.SESSIONS, (long) status.sessions().size());
        figures.put(Measure.BUFFERED_BYTES, status.bufferedBytes());
        figures.put(Measure.RESTARTS, status.restarts());
        figures.put(Measure.SKIPPED_LINES, status.skippedLines());
        status.refusals().forEach((reason, count) -> figures.put(Measure.refusals(reason), count));
        return figures;
    }
}
