package dev.sluice.transport.stdio.client.internal.supervision;

import dev.sluice.transport.TransportAlreadyClosedException;
import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.codec.Envelopes;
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
import java.util.OptionalInt;
import java.util.OptionalLong;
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
    private final Recovery recovery;
    private final RestartPolicy policy;
    private final ExitMessage exitMessage;
    private final Reports<UnexpectedExit> reconnects = new Reports<>(threads);
    private final RestartRequests requests = new RestartRequests(threads);
    private final WaitsUntilClose waits = new WaitsUntilClose(lifecycle);
    private final Relay relay = new Relay(lifecycle, threads);
    private final Router router = new Router(options.maxPendingBytes(), threads);
    private final Child.Shared shared;

    /** Only the lifecycle's thread changes these. */
    private volatile @Nullable Child latest;

    private boolean wasReady = true;

    public Supervisor(
            Options options,
            Supplier<? extends SupervisableTransport> factory,
            Recovery recovery,
            ExitMessage exitMessage) {
        super("supervisor", Role.CLIENT, options);
        this.factory = factory;
        this.recovery = recovery;
        this.policy = new RestartPolicy(recovery.restartDelay(), recovery.maxRestarts(), recovery.restartWindow());
        this.exitMessage = exitMessage;
        this.shared = new Child.Shared(
                new Handshake(), new ServerState(recovery.restoreState()), router::gone, recovery, threads, log);
    }

    public OptionalLong pid() {
        Child child = latest;
        return child == null ? OptionalLong.empty() : child.transport().pid();
    }

    public boolean isOutOfRestarts() {
        return router.isInOutage();
    }

    public Mono<Void> restart() {
        return Mono.create(caller -> {
            lifecycle.checkCanSend();
            requests.add(caller);
        });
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
        if (Envelopes.CANCELLED.equals(Envelopes.method(message))) {
            // During an outage no child sees it, and the next one must not be given that listen request.
            shared.state().endListen(message.path("params").get("requestId"));
        }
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
    protected String startHint() {
        Child child = latest;
        return child == null ? "" : child.startHint();
    }

    @Override
    protected boolean blocksToOpen() {
        return true;
    }

    @Override
    protected void open() {
        relay.start();
        Child first = adopt(newTransport());
        first.start().block();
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
        wasReady = true;
        CompletableFuture<?> exited = child.exit().toFuture();
        waits.atMost(Deadline.FOREVER, CompletableFuture.anyOf(exited, requests.next()));
        if (!exited.isDone()) {
            child.closeFor(new RequestedRestartException());
        }
        UnexpectedExit exit = waits.until(child.exit());
        waits.until(child.transport().close());
        return exit;
    }

    /** Returns false if there is to be no restart. One that was requested has no delay, and does not count. */
    private boolean awaitRestart(UnexpectedExit exit) throws InterruptedException {
        if (!(exit.cause() instanceof RequestedRestartException)) {
            lifecycle.report(new UnexpectedExitException(exit));
            Duration delay = policy.afterExit(System.nanoTime(), wasReady).orElse(null);
            if (delay == null) {
                String subject = "No restarts are left (" + policy.describeLimit() + "). The last subprocess";
                if (!recovery.keepTrying()) {
                    lifecycle.beginClose(exitMessage.about(subject, exit));
                    return false;
                }
                router.refuseUntilOpen(() -> exitMessage.about(subject, exit));
                delay = policy.nextPause();
                log.warn(
                        "No restarts are left, so calls fail until a launch succeeds. The next is in {} s",
                        delay.toSeconds());
            } else {
                log.info("Restarting the subprocess in {} ms", delay.toMillis());
            }
            waits.atMost(delay, requests.next());
        }
        relay.awaitRoom(lifecycle::isClosing);
        return true;
    }

    /** Returns the next child's exit, or null if it was closed. A launch or handshake that fails counts as an exit. */
    private @Nullable UnexpectedExit runNextChild(UnexpectedExit previous) throws InterruptedException {
        wasReady = false;
        requests.launching();
        UnexpectedExit failure = launch();
        requests.launched(failure == null ? null : new UnexpectedExitException(failure));
        if (failure != null) {
            return failure;
        }
        reconnects.report(previous);
        return awaitEnd(Objects.requireNonNull(latest));
    }

    /** Returns null once a fresh child takes sends. */
    private @Nullable UnexpectedExit launch() throws InterruptedException {
        Child child;
        try {
            // On another thread, so that a close does not wait for a factory that blocks.
            child = adopt(Objects.requireNonNull(
                    waits.until(Mono.create(built -> threads.run("factory", () -> build(built))))));
        } catch (RuntimeException e) {
            return failedRestart(e);
        }
        try {
            waits.until(child.start());
            if (!waits.atMost(
                    recovery.handshakeTimeout(), child.repeatHandshake().toFuture())) {
                throw new TransportException("It did not answer the repeated initialize within "
                        + recovery.handshakeTimeout().toMillis() + " ms. Raise handshakeTimeout if it is slow to start"
                        + child.startHint());
            }
        } catch (RuntimeException e) {
            router.gone(child);
            waits.until(child.transport().close());
            UnexpectedExit exit = waits.until(child.exit());
            return exit == null ? failedRestart(e) : exit;
        }
        child.takeOver();
        router.open(child);
        return null;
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

    private UnexpectedExit failedRestart(RuntimeException cause) {
        log.warn("The restart failed: {}", SafeText.describe(cause));
        return new UnexpectedExit(OptionalInt.empty(), "", new FailedRestartException(cause));
    }

    private SupervisableTransport newTransport() {
        return Objects.requireNonNull(factory.get(), "The factory returned null");
    }

    private Child adopt(SupervisableTransport transport) {
        Child previous = latest;
        Child child = new Child(transport, previous == null ? 1 : previous.generation() + 1, shared, relay.nextFeed());
        latest = child;
        router.launched(child);
        transport
                .errors()
                .filter(fault -> !(fault instanceof UnexpectedExitException))
                .subscribe(lifecycle::report);
        child.attach();
        return child;
    }

    @Override
    protected @Nullable TransportException hangUp(@Nullable TransportException fault) {
        requests.close(new TransportAlreadyClosedException(fault));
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
