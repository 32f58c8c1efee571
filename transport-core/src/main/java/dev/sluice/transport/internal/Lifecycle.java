package dev.sluice.transport.internal;

import dev.sluice.transport.Transport;
import dev.sluice.transport.TransportAlreadyClosedException;
import dev.sluice.transport.TransportAlreadyStartedException;
import dev.sluice.transport.TransportException;
import dev.sluice.transport.TransportNotStartedException;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import tools.jackson.databind.JsonNode;

/** A transport's state machine. Every change of state happens here, under one lock. */
public final class Lifecycle {

    private enum State {
        NEW,
        RUNNING,
        CLOSING,
        /** Closing with nothing to write to: it was never started, or the start failed. */
        CLOSING_UNOPENED,
        CLOSED
    }

    private final Transport owner;
    private final Role role;
    private final Options options;
    private final Threads threads;
    private final Steps steps;
    private final Reports<Throwable> faults;
    private final CloseSequence sequence;
    private final Mono<Void> close;

    private final Object lock = new Object();
    private volatile State state = State.NEW;
    private volatile @Nullable TransportException fault;
    private boolean opening;

    /** The owner is the transport that the user holds, which is also the key in a re-entrant {@code Context}. */
    public Lifecycle(Transport owner, Role role, Options options, Threads threads, Steps steps) {
        this.owner = owner;
        this.role = role;
        this.options = options;
        this.threads = threads;
        this.steps = steps;
        this.faults = new Reports<>(threads);
        this.sequence = new CloseSequence(this, owner, options, threads, steps);
        this.close = new CloseMono(owner, threads, () -> beginClose(null), sequence.finished());
    }

    public Mono<Void> start() {
        return Mono.create(started -> {
            becomeRunning();
            Mono.defer(steps::open).subscribe(null, e -> opened(started, e), () -> opened(started, null));
        });
    }

    /** Throws the reason why nothing can be sent now, if there is one. */
    public void checkCanSend() {
        State now = state;
        if (now == State.NEW) {
            throw new TransportNotStartedException();
        }
        if (now == State.CLOSING_UNOPENED || now == State.CLOSED) {
            throw new TransportAlreadyClosedException(fault);
        }
    }

    /** Fails one send. A refusal for the transport's state is no fault, and any other is reported. */
    public void refuse(MonoSink<Void> send, TransportException refusal) {
        if (!(refusal instanceof TransportAlreadyClosedException || refusal instanceof TransportNotStartedException)) {
            report(refusal);
        }
        send.error(refusal);
    }

    /** Begins the close, for a fault or with null for no fault. Returns false if one had begun already. */
    public boolean beginClose(@Nullable TransportException cause) {
        synchronized (lock) {
            if (isClosing()) {
                return false;
            }
            fault = cause;
            state = state == State.NEW ? State.CLOSING_UNOPENED : State.CLOSING;
        }
        threads.start("closer", sequence::run);
        return true;
    }

    public boolean isClosing() {
        State now = state;
        return now != State.NEW && now != State.RUNNING;
    }

    /** The fault for which the transport closes, if any. */
    public @Nullable TransportException fault() {
        return fault;
    }

    public void report(Throwable failure) {
        faults.report(failure);
    }

    public Disposable onDrain(Publisher<Void> work) {
        return sequence.onDrain(work);
    }

    public Mono<Void> close() {
        return close;
    }

    public Mono<Void> onClose() {
        return sequence.closed();
    }

    /** Completes after {@link #onClose()}'s listeners have run. */
    public Mono<Void> afterClose() {
        return sequence.finished();
    }

    public Flux<Throwable> errors() {
        return faults.asFlux();
    }

    public Mono<Void> serve(Function<? super Flux<JsonNode>, ? extends Publisher<? extends JsonNode>> handler) {
        Objects.requireNonNull(handler, "handler");
        return Mono.create(result -> new Serving(owner, this, options.logger(), result).run(handler));
    }

    Role role() {
        return role;
    }

    CloseSequence sequence() {
        return sequence;
    }

    /** Waits for a start that is under way, and returns whether the connection was opened. */
    boolean awaitOpened() {
        synchronized (lock) {
            Deadline.waitUntil(lock, () -> !opening);
            return state == State.CLOSING;
        }
    }

    void explainFault(@Nullable TransportException explained) {
        fault = explained;
    }

    void becomeClosed() {
        synchronized (lock) {
            state = State.CLOSED;
        }
    }

    void endReports() {
        faults.complete();
    }

    private void becomeRunning() {
        synchronized (lock) {
            if (isClosing()) {
                throw new TransportAlreadyClosedException(fault);
            }
            if (state == State.RUNNING) {
                throw new TransportAlreadyStartedException();
            }
            state = State.RUNNING;
            opening = true;
            if (options.closeOnShutdown()) {
                ShutdownHook.add(this);
            }
        }
    }

    private void opened(MonoSink<Void> started, @Nullable Throwable failure) {
        TransportException cause = failure == null ? null : asFault("The transport could not be started", failure);
        synchronized (lock) {
            if (cause != null) {
                beginClose(cause);
                fault = cause;
                state = State.CLOSING_UNOPENED;
            }
            opening = false;
            lock.notifyAll();
        }
        if (cause == null) {
            started.success();
        } else {
            started.error(cause);
        }
    }

    /** The failure itself if it is a transport's, or else one that says what was being done. */
    public static TransportException asFault(String what, Throwable failure) {
        return failure instanceof TransportException own
                ? own
                : new TransportException(what + ": " + Text.describe(failure), failure);
    }
}
