package dev.sluice.micrometer;

import dev.sluice.transport.LineTooLongException;
import dev.sluice.transport.MalformedLineException;
import dev.sluice.transport.SendQueueFullException;
import dev.sluice.transport.Transport;
import dev.sluice.transport.stdio.client.SupervisableTransport;
import dev.sluice.transport.stdio.client.SupervisedTransport;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The figures of a transport. Its totals are counted here, from what it reports. */
final class TransportReadings implements Readings {
    private static final Measure FULL_QUEUE = Measure.refusals("max_pending_bytes");

    private final Transport transport;
    private final AtomicLong skippedLines = new AtomicLong();
    private final AtomicLong refusedSends = new AtomicLong();
    private final AtomicLong restarts = new AtomicLong();

    TransportReadings(Transport transport) {
        this.transport = transport;
    }

    /** Counts from now on, and runs {@code closed} after the last report. */
    Disposable listen(Runnable closed) {
        Flux<?> reconnects = transport instanceof SupervisedTransport supervised
                ? supervised.onReconnect().doOnNext(exit -> restarts.incrementAndGet())
                : Flux.empty();
        return Mono.when(transport.errors().doOnNext(this::count), reconnects, transport.onClose())
                .doOnTerminate(closed)
                .subscribe();
    }

    @Override
    public Map<Measure, Long> read() {
        Map<Measure, Long> figures = new HashMap<>();
        figures.put(Measure.WAITING_BYTES, transport.pendingBytes());
        figures.put(Measure.SKIPPED_LINES, skippedLines.get());
        figures.put(FULL_QUEUE, refusedSends.get());
        if (transport instanceof SupervisedTransport supervised) {
            figures.put(Measure.CHILDREN, supervised.pid().stream().count());
            figures.put(Measure.RESTARTS, restarts.get());
        } else if (transport instanceof SupervisableTransport child) {
            figures.put(Measure.CHILDREN, child.pid().stream().count());
        }
        return figures;
    }

    private void count(Throwable fault) {
        if (fault instanceof MalformedLineException || fault instanceof LineTooLongException) {
            skippedLines.incrementAndGet();
        } else if (fault instanceof SendQueueFullException) {
            refusedSends.incrementAndGet();
        }
    }
}
