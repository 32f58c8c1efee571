package dev.sluice.transport.internal.lifecycle;

import dev.sluice.transport.internal.concurrent.Threads;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;

/**
 * A feed such as {@code errors()}. Each listener has a short queue and runs on a shared thread, so none holds the transport up.
 *
 * @param <T> what is reported
 */
public final class Reports<T> {

    private static final int QUEUED_PER_LISTENER = 256;

    private final Sinks.Many<T> reports = Sinks.unsafe().many().multicast().directBestEffort();
    private final Threads threads;

    public Reports(Threads threads) {
        this.threads = threads;
    }

    public Flux<T> asFlux() {
        return reports.asFlux()
                .onBackpressureDrop()
                .publishOn(Schedulers.fromExecutor(task -> threads.run("report", task)), QUEUED_PER_LISTENER);
    }

    public synchronized void report(T report) {
        reports.tryEmitNext(report);
    }

    public synchronized void complete() {
        reports.tryEmitComplete();
    }
}
