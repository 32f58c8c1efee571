package dev.sluice.transport.stdio.client.internal.supervision;

import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.concurrent.Threads;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.MonoSink;

/** The callers of {@code restart()}. Those who ask before the restart has begun share it. */
final class RestartRequests {

    private final List<MonoSink<Void>> asking = new ArrayList<>();
    private final List<MonoSink<Void>> beingServed = new ArrayList<>();
    private final Threads threads;
    private CompletableFuture<Void> wakeUp = new CompletableFuture<>();
    private @Nullable TransportException closed;

    RestartRequests(Threads threads) {
        this.threads = threads;
    }

    synchronized void add(MonoSink<Void> caller) {
        if (closed != null) {
            throw closed;
        }
        asking.add(caller);
        wakeUp.complete(null);
    }

    /** Completes when someone asks, or has asked. It is new each time, so that no earlier wait stays attached to it. */
    synchronized CompletableFuture<Void> next() {
        wakeUp = asking.isEmpty() ? new CompletableFuture<>() : CompletableFuture.completedFuture(null);
        return wakeUp;
    }

    /** A launch begins, and serves those who have asked so far. */
    synchronized void launching() {
        beingServed.addAll(asking);
        asking.clear();
    }

    /** Gives them the outcome of that launch. */
    void launched(@Nullable TransportException failure) {
        List<MonoSink<Void>> served;
        synchronized (this) {
            served = List.copyOf(beingServed);
            beingServed.clear();
        }
        for (MonoSink<Void> caller : served) {
            threads.run("restarted", failure == null ? caller::success : () -> caller.error(failure));
        }
    }

    void close(TransportException cause) {
        synchronized (this) {
            closed = cause;
            launching();
        }
        launched(cause);
    }
}
