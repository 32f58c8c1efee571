package dev.sluice.bridge.internal.children;

import dev.sluice.bridge.internal.limits.Facilities;
import dev.sluice.bridge.internal.protocol.Refusal;
import dev.sluice.bridge.internal.protocol.Refusal.Reason;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import reactor.core.scheduler.Schedulers;

/**
 * Builds and starts children away from the event loop. Every launch has an outcome, whatever is thrown.
 *
 * <p>It is written without operators, since those rethrow an {@code OutOfMemoryError} or a {@code LinkageError} in
 * place of signalling it, and the first of these is how the JVM says that it has no thread to spare.
 */
final class Launcher {

    private final ChildFactory factory;
    private final Slots slots;
    private final Facilities facilities;
    private volatile boolean lastFailed;

    Launcher(ChildFactory factory, Slots slots, Facilities facilities) {
        this.factory = factory;
        this.slots = slots;
        this.facilities = facilities;
    }

    /**
     * Launches a child in a slot that the caller has taken. The result fails with a {@link Refusal}, and by then the
     * slot is free again. A cancel does not stop the launch, since a process that is half launched could not be closed.
     */
    Mono<Child> launch(Tenant tenant) {
        Sinks.One<Child> outcome = Sinks.one();
        // An executor that fails to start a thread keeps the task, and runs it when it next has one.
        AtomicBoolean claimed = new AtomicBoolean();
        try {
            Schedulers.boundedElastic().schedule(() -> {
                if (!claimed.getAndSet(true)) {
                    build(tenant, outcome);
                }
            });
        } catch (RuntimeException | Error e) {
            if (!claimed.getAndSet(true)) {
                facilities.log().error("Could not get a thread to launch the MCP server on", e);
                noteFailure();
                slots.free();
                outcome.tryEmitError(Refusal.noThread());
            }
        }
        return outcome.asMono();
    }

    void noteFailure() {
        lastFailed = true;
    }

    boolean lastFailed() {
        return lastFailed;
    }

    private void build(Tenant tenant, Sinks.One<Child> outcome) {
        Child child;
        try {
            ChildProcess process = new ChildProcess(() -> factory.create(tenant), tenant.kind(), facilities.options());
            child = new Child(process, tenant, facilities);
        } catch (RuntimeException | Error e) {
            Refusal refusal = refusalFor(e);
            slots.free();
            outcome.tryEmitError(refusal);
            return;
        }
        start(child, outcome);
    }

    private void start(Child child, Sinks.One<Child> outcome) {
        Consumer<Throwable> onFailure = failure -> {
            Refusal refusal = refusalFor(failure);
            child.close();
            child.onClose().subscribe(null, null, () -> outcome.tryEmitError(refusal));
        };
        try {
            slots.occupy(child);
            child.start().subscribe(null, onFailure, () -> {
                lastFailed = false;
                outcome.tryEmitValue(child);
            });
        } catch (RuntimeException | Error e) {
            onFailure.accept(e);
        }
    }

    private Refusal refusalFor(Throwable failure) {
        if (slots.isClosing()) {
            return Refusal.stopping();
        }
        noteFailure();
        facilities.log().error("Could not launch the MCP server", failure);
        return new Refusal(
                Reason.LAUNCH_FAILED, "The MCP server could not be launched. The cause is in the bridge's log");
    }
}
