package dev.sluice.transport.stdio.client.internal.supervision;

import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.concurrent.Deadline;
import dev.sluice.transport.internal.lifecycle.Endpoint;
import dev.sluice.transport.internal.lifecycle.Options;
import dev.sluice.transport.internal.lifecycle.Reports;
import dev.sluice.transport.internal.lifecycle.Role;
import dev.sluice.transport.internal.text.SafeText;
import dev.sluice.transport.stdio.client.SupervisableTransport;
import dev.sluice.transport.stdio.client.UnexpectedExit;
import dev.sluice.transport.stdio.client.UnexpectedExitException;
import dev.sluice.transport.stdio.client.internal.process.ExitMessage;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import tools.jackson.databind.JsonNode;

/**
 * The restart loop, as plain code on the lifecycle's thread: wait for the exit, wait out the delay, launch, repeat. A
 * close interrupts whichever wait is under way.
 */
public final class Supervisor extends Endpoint {

    /** How long the close waits for the subscribers of the sends that it fails. */
    private static final Duration BRIEFLY = Duration.ofMillis(250);

    private final Supplier<? extends SupervisableTransport> factory;
    private final RestartPolicy policy;
    private final Duration handshakeTimeout;
    private final ExitMessage exitMessage;
    private final Handshake handshake = new Handshake();
    private final Reports<UnexpectedExit> reconnects = new Reports<>(threads);
    private final WaitsUntilClose waits = new WaitsUntilClose(lifecycle);
    private final Relay relay = new Relay(lifecycle, threads);
    private final Router router = new Router(options.maxPendingBytes(), threads);

    /** Only the lifecycle's thread changes it. */
    private volatile @Nullable Child latest;

    public Supervisor(
            Options options,
            Supplier<? extends SupervisableTransport> factory,
            RestartPolicy policy,
            Duration handshakeTimeout,
            ExitMessage exitMessage) {
        super("supervisor", Role.CLIENT, options);
        this.factory = factory;
        this.policy = policy;
        this.handshakeTimeout = handshakeTimeout;
        this.exitMessage = exitMessage;
    }

    public Flux<UnexpectedExit> reconnects() {
        return reconnects.asFlux();
    }

    @Override
    protected Flux<JsonNode> inbound() {
        return relay.inbound();
    }

    @Override
    protected void send(JsonNode message, MonoSink<Void> sender) {
        router.send(message, sender);
    }

    @Override
    protected boolean canSend() {
        return !lifecycle.isClosing();
    }

    @Override
    protected long pendingBytes() {
        Child child = latest;
        return router.heldBytes() + (child == null ? 0 : child.transport().pendingBytes());
    }

    @Override
    protected boolean blocksToOpen() {
        return true;
    }

    @Override
    protected void open() {
        relay.start();
        Child first = adopt(newTransport());
        first.transport().start().block();
        router.open(first);
    }

    @Override
    protected void watch() {
        try {
            UnexpectedExit exit = awaitEnd(Objects.requireNonNull(latest));
            while (exit != null && awaitRestart(exit)) {
                exit = runNextChild(exit);
            }
            // Either no restart is left, or someone closed the child itself, as the shutdown hook does.
            lifecycle.beginClose(null);
        } catch (InterruptedException closing) {
            lifecycle.beginClose(null);
        }
    }

    /** Waits until nothing of the child is left. Returns its exit, or null if it was closed. */
    private @Nullable UnexpectedExit awaitEnd(Child child) throws InterruptedException {
        UnexpectedExit exit = waits.until(child.exit());
        waits.until(child.transport().close());
        return exit;
    }

    /** Returns false if there is to be no restart. */
    private boolean awaitRestart(UnexpectedExit exit) throws InterruptedException {
        lifecycle.report(new UnexpectedExitException(exit));
        Optional<Duration> delay = policy.afterExit(System.nanoTime());
        if (delay.isEmpty()) {
            String subject = "No restarts are left (" + policy.describeLimit() + "). The last subprocess";
            lifecycle.beginClose(exitMessage.about(subject, exit));
            return false;
        }
        log.info("Restarting the subprocess in {} ms", delay.get().toMillis());
        relay.awaitRoom(lifecycle::isClosing);
        waits.atMost(delay.get(), new CompletableFuture<>());
        return true;
    }

    /** Returns the next child's exit, or null if it was closed. A launch or handshake that fails counts as an exit. */
    private @Nullable UnexpectedExit runNextChild(UnexpectedExit previous) throws InterruptedException {
        Child child;
        try {
            // On another thread, so that a close does not wait for a factory that blocks.
            child = adopt(Objects.requireNonNull(
                    waits.until(Mono.create(built -> threads.run("factory", () -> build(built))))));
        } catch (RuntimeException e) {
            return failedRestart(e);
        }
        try {
            waits.until(child.transport().start());
            if (!waits.atMost(handshakeTimeout, child.repeatHandshake().toFuture())) {
                throw silentHandshake();
            }
        } catch (RuntimeException e) {
            router.gone(child);
            waits.until(child.transport().close());
            UnexpectedExit exit = waits.until(child.exit());
            return exit == null ? failedRestart(e) : exit;
        }
        router.open(child);
        reconnects.report(previous);
        return awaitEnd(child);
    }

    private void build(MonoSink<SupervisableTransport> built) {
        try {
            SupervisableTransport transport = newTransport();
            if (lifecycle.isClosing()) {
                transport.close().subscribe();
            }
            built.success(transport);
        } catch (Throwable thrown) {
            built.error(thrown);
        }
    }

    private TransportException silentHandshake() {
        return new TransportException("It did not answer the repeated initialize within " + handshakeTimeout.toMillis()
                + " ms. Raise handshakeTimeout if it is slow to start");
    }

    private UnexpectedExit failedRestart(RuntimeException cause) {
        log.warn("The restart failed: {}", SafeText.describe(cause));
        return new UnexpectedExit(OptionalInt.empty(), "", new FailedRestartException(cause));
    }

    private SupervisableTransport newTransport() {
        return Objects.requireNonNull(factory.get(), "The factory returned null");
    }

    private Child adopt(SupervisableTransport transport) {
        Child previous = latest;
        Child child = new Child(transport, previous == null ? 1 : previous.generation() + 1, handshake, router::gone);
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

    @Override
    protected @Nullable TransportException hangUp(@Nullable TransportException fault) {
        threads.run("fail", () -> router.close(fault)).await(Deadline.after(BRIEFLY));
        Child child = latest;
        if (child != null) {
            child.transport().close().block();
        }
        return fault;
    }

    @Override
    protected void endInput(Deadline deadline) {
        relay.end(deadline);
    }

    @Override
    protected int release() {
        reconnects.complete();
        return 0;
    }
}
