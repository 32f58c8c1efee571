package dev.sluice.bridge;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;

/** Every child of one bridge. A child holds one of the {@code maxChildren} slots from before its launch until it is gone. */
final class Children {

    private final Options options;
    private final Sinks.Empty<Void> allClosed = Sinks.empty();

    // Guarded by this.
    private final Set<Child> live = new HashSet<>();
    private int slotsTaken;
    private boolean closing;

    Children(Options options) {
        this.options = options;
    }

    /**
     * Builds and starts a child away from the event loop, or fails with a {@link Refusal}. The launch happens once
     * and a cancel does not stop it, since a process that is half launched could not be closed.
     */
    <C extends Child> Mono<C> launch(Supplier<C> factory) {
        return Mono.fromRunnable(this::takeSlot)
                .then(Mono.fromSupplier(factory)
                        .subscribeOn(Schedulers.boundedElastic())
                        .doOnError(failure -> freeSlot())
                        .flatMap(this::start))
                .onErrorMap(failure -> !(failure instanceof Refusal), this::launchFailed)
                .cache();
    }

    synchronized boolean isClosing() {
        return closing;
    }

    /** Drains every child, and completes when the last is gone. */
    Mono<Void> close() {
        return Mono.defer(() -> {
            List<Child> children;
            synchronized (this) {
                closing = true;
                children = List.copyOf(live);
            }
            children.forEach(Child::drain);
            signalIfAllClosed();
            return allClosed.asMono();
        });
    }

    private <C extends Child> Mono<C> start(C child) {
        child.onClose().doOnTerminate(() -> forget(child)).subscribe();
        Mono<Void> start = admit(child) ? child.start() : Mono.error(Refusal.stopping());
        return start.thenReturn(child).onErrorResume(failure -> {
            child.close();
            return child.onClose().then(Mono.error(failure));
        });
    }

    private Refusal launchFailed(Throwable failure) {
        if (isClosing()) {
            return Refusal.stopping();
        }
        options.logger().error("Could not launch the MCP server", failure);
        return new Refusal(502, "The MCP server could not be launched. The cause is in the bridge's log");
    }

    private synchronized void takeSlot() {
        if (closing) {
            throw Refusal.stopping();
        }
        if (slotsTaken >= options.maxChildren()) {
            throw new Refusal(503, "The limit of " + slotsTaken + " server processes is reached (maxChildren)");
        }
        slotsTaken++;
    }

    private synchronized boolean admit(Child child) {
        return !closing && live.add(child);
    }

    private void forget(Child child) {
        synchronized (this) {
            live.remove(child);
        }
        freeSlot();
    }

    private void freeSlot() {
        synchronized (this) {
            slotsTaken--;
        }
        signalIfAllClosed();
    }

    private void signalIfAllClosed() {
        synchronized (this) {
            if (!closing || slotsTaken > 0) {
                return;
            }
        }
        allClosed.tryEmitEmpty(); // A second signal is refused, and harmless.
    }
}
