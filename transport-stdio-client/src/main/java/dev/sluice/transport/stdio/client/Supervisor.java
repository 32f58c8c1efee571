package dev.sluice.transport.stdio.client;

import dev.sluice.transport.Transport;
import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.Deadline;
import dev.sluice.transport.internal.Lifecycle;
import dev.sluice.transport.internal.Options;
import dev.sluice.transport.internal.Reports;
import dev.sluice.transport.internal.Role;
import dev.sluice.transport.internal.Steps;
import dev.sluice.transport.internal.Text;
import dev.sluice.transport.internal.Threads;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

/** The restart loop, as plain code on a thread of its own: wait for the exit, wait out the delay, launch, repeat. */
final class Supervisor implements Steps {

    /** How long the close waits for a thread that runs the user's code and has nothing left to do. */
    private static final long BRIEFLY_MILLIS = 250;

    private final Supplier<? extends SupervisableTransport> factory;
    private final RestartPolicy policy;
    private final Duration handshakeTimeout;
    private final Logger log;
    private final Threads threads = new Threads("supervisor");
    private final Handshake handshake = new Handshake();
    private final Relay relay = new Relay(threads);
    private final Reports<UnexpectedExit> reconnects = new Reports<>(threads);
    private final Router router;
    private final Lifecycle lifecycle;

    /** Makes the launch of a child and the close agree on which came first. */
    private final Object lock = new Object();

    private @Nullable Child latest;

    Supervisor(
            Transport owner,
            Supplier<? extends SupervisableTransport> factory,
            RestartPolicy policy,
            Duration handshakeTimeout,
            Options options) {
        this.factory = factory;
        this.policy = policy;
        this.handshakeTimeout = handshakeTimeout;
        this.log = options.logger();
        this.router = new Router(options.maxPendingBytes(), threads);
        this.lifecycle = new Lifecycle(owner, Role.CLIENT, options, threads, this);
    }

    Lifecycle lifecycle() {
        return lifecycle;
    }

    Flux<JsonNode> inbound() {
        return relay.inbound();
    }

    Flux<UnexpectedExit> reconnects() {
        return reconnects.asFlux();
    }

    Mono<Void> send(JsonNode envelope) {
        Objects.requireNonNull(envelope, "envelope");
        return Mono.create(send -> {
            try {
                lifecycle.checkCanSend();
                router.send(envelope, send);
            } catch (TransportException refusal) {
                lifecycle.refuse(send, refusal);
            }
        });
    }

    @Override
    public Mono<Void> open() {
        Child first = adopt(newTransport());
        return first.transport().start().then(Mono.fromRunnable(() -> {
            router.open(first);
            threads.start("restarts", () -> supervise(first));
        }));
    }

    private void supervise(Child first) {
        try {
            UnexpectedExit exit = awaitEnd(first);
            while (exit != null && awaitRestart(exit)) {
                exit = runNextChild(exit);
            }
            // Either the close is under way, or someone closed the child itself, as the shutdown hook does.
            lifecycle.beginClose(null);
        } catch (RuntimeException | Error e) {
            lifecycle.beginClose(Lifecycle.asFault("Supervising failed", e));
        }
    }

    /** Waits until nothing of the child is left. Returns its exit, or null if it was closed. */
    private static @Nullable UnexpectedExit awaitEnd(Child child) {
        UnexpectedExit exit = child.exit().block();
        child.transport().close().block();
        return exit;
    }

    /** Returns false if there is to be no restart. */
    private boolean awaitRestart(UnexpectedExit exit) {
        lifecycle.report(new UnexpectedExitException(exit));
        Optional<Duration> delay = policy.afterExit(System.nanoTime());
        if (delay.isEmpty()) {
            String subject = "No restarts are left (" + policy.describeLimit() + "). The last subprocess";
            lifecycle.beginClose(new UnexpectedExitException(subject, exit));
            return false;
        }
        if (!lifecycle.isClosing()) {
            log.info("Restarting the subprocess in {} ms", delay.get().toMillis());
        }
        relay.awaitRoom(lifecycle::isClosing);
        return !Deadline.after(delay.get()).await(lock, lifecycle::isClosing);
    }

    /** Returns the next child's exit, or null if it was closed. A launch or handshake that fails counts as an exit. */
    private @Nullable UnexpectedExit runNextChild(UnexpectedExit previous) {
        Child child;
        try {
            SupervisableTransport transport = newTransport();
            synchronized (lock) {
                if (lifecycle.isClosing()) {
                    transport.close().subscribe();
                    return null;
                }
                child = adopt(transport);
            }
        } catch (RuntimeException e) {
            return failedRestart(e);
        }
        try {
            child.transport().start().block();
            child.repeatHandshake(handshakeTimeout);
        } catch (RuntimeException e) {
            router.gone(child);
            child.transport().close().block();
            UnexpectedExit exit = child.exit().block();
            return exit != null || lifecycle.isClosing() ? exit : failedRestart(e);
        }
        router.open(child);
        reconnects.report(previous);
        return awaitEnd(child);
    }

    private UnexpectedExit failedRestart(RuntimeException cause) {
        log.warn("The restart failed: {}", Text.describe(cause));
        return new UnexpectedExit(OptionalInt.empty(), "", new FailedRestartException(cause));
    }

    private SupervisableTransport newTransport() {
        return Objects.requireNonNull(factory.get(), "The factory returned null");
    }

    private Child adopt(SupervisableTransport transport) {
        synchronized (lock) {
            Child child = new Child(transport, latest == null ? 1 : latest.generation() + 1, handshake, router::gone);
            latest = child;
            router.launched(child);
            child.exit().subscribe();
            transport
                    .errors()
                    .filter(fault -> !(fault instanceof UnexpectedExitException))
                    .subscribe(lifecycle::report);
            relay.add(child.messages());
            return child;
        }
    }

    @Override
    public @Nullable TransportException hangUp(@Nullable TransportException fault) {
        Child child;
        synchronized (lock) {
            child = latest;
            lock.notifyAll();
        }
        Thread refusing = threads.start("writer", () -> router.close(fault));
        Deadline.afterMillis(BRIEFLY_MILLIS).join(refusing);
        if (child != null) {
            child.transport().close().block();
        }
        return fault;
    }

    @Override
    public void endInput(@Nullable TransportException cause, Deadline deadline) {
        relay.end(cause, deadline);
    }

    @Override
    public void flush(Deadline deadline) {
        // The child has written all that it will.
    }

    @Override
    public int release() {
        reconnects.complete();
        return 0;
    }
}
