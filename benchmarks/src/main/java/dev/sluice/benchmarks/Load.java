package dev.sluice.benchmarks;

import java.time.Duration;
import java.util.Map;
import org.HdrHistogram.AtomicHistogram;
import org.HdrHistogram.Histogram;

/** The calls of one timed stretch, from any threads: how many there were, and how long each took. */
final class Load {

    static final int CALLERS = 64;

    private final Histogram nanos = new AtomicHistogram(Duration.ofMinutes(10).toNanos(), 3);
    private final long began = System.nanoTime();
    private long elapsed;

    /** Keeps that many callers busy for that long. Each makes its next call when its last is answered. */
    interface Source {
        Load run(int callers, Duration time) throws Exception;
    }

    /** Warms a client or a bridge up, and measures it with one caller and with many. */
    static Map<Figure, Double> measure(Source source, ProcessHandle subject, Duration warmUp, Duration time)
            throws Exception {
        for (int i = 0; i < 2; i++) {
            source.run(CALLERS, warmUp.multipliedBy(3).dividedBy(8));
            source.run(1, warmUp.dividedBy(8));
        }
        Load alone = source.run(1, time);
        long cpuBefore = Proc.cpuNanos(subject);
        Load together = source.run(CALLERS, time);
        long cpu = Proc.cpuNanos(subject) - cpuBefore;
        return Map.of(
                Figure.CALLS_ALONE, alone.callsPerSecond(),
                Figure.MEDIAN, alone.micros(50),
                Figure.P99, alone.micros(99),
                Figure.CALLS_TOGETHER, together.callsPerSecond(),
                Figure.MEDIAN_TOGETHER, together.micros(50),
                Figure.P99_TOGETHER, together.micros(99),
                Figure.CPU, cpu / 1e3 / together.nanos.getTotalCount(),
                Figure.MEMORY, Proc.peakMemoryMib(subject));
    }

    void answered(long callBegan) {
        nanos.recordValue(System.nanoTime() - callBegan);
    }

    boolean isYoungerThan(Duration time) {
        return System.nanoTime() - began < time.toNanos();
    }

    Load finish() {
        elapsed = System.nanoTime() - began;
        return this;
    }

    double micros(double percentile) {
        return nanos.getValueAtPercentile(percentile) / 1e3;
    }

    private double callsPerSecond() {
        return nanos.getTotalCount() * 1e9 / elapsed;
    }
}
