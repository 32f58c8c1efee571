package dev.sluice.transport.internal;

import dev.sluice.transport.Transport;
import dev.sluice.transport.TransportAlreadyClosedException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.reactivestreams.Subscription;
import org.slf4j.Logger;
import reactor.core.Disposable;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.core.publisher.SignalType;
import reactor.core.publisher.Sinks;
import reactor.util.context.Context;
import tools.jackson.databind.JsonNode;

/** One run of {@code serve}: subscribes to the handler's output, and sends it at the pace at which it is written. */
final class Serving extends BaseSubscriber<JsonNode> implements PatientSender.Receipt {

    /** Enough unwritten lines for the writer to flush many at once. */
    private static final int MAX_UNWRITTEN = 256;

    private final Transport transport;
    private final Lifecycle lifecycle;
    private final Logger log;
    private final MonoSink<Void> result;
    private final PatientSender sender;
    private final Sinks.Empty<Void> outputSent = Sinks.empty();
    private final AtomicInteger unwritten = new AtomicInteger();

    /** The output itself, and each of its messages that the transport has not accepted yet. */
    private final AtomicInteger unfinished = new AtomicInteger(1);

    private volatile @Nullable Throwable handlerFailure;
    private volatile boolean readingInput;
    private volatile boolean outputIsLost;

    Serving(Transport transport, Lifecycle lifecycle, Logger log, MonoSink<Void> result) {
        this.transport = transport;
        this.lifecycle = lifecycle;
        this.log = log;
        this.result = result;
        this.sender = new PatientSender(transport);
    }

    void run(Function<? super Flux<JsonNode>, ? extends Publisher<? extends JsonNode>> handler) {
        Disposable drain = transport.onDrain(outputSent.asMono().doOnCancel(this::dispose));
        Flux.<JsonNode>defer(() -> Flux.from(handler.apply(input()))).subscribe(this);
        transport
                .start()
                .subscribe(
                        null,
                        failure -> {
                            dispose();
                            drain.dispose();
                            result.error(failure);
                        },
                        this::started);
    }

    private Flux<JsonNode> input() {
        return transport
                .inbound()
                .onErrorComplete(failure -> failure == lifecycle.fault())
                .doOnSubscribe(subscription -> readingInput = true)
                .doFinally(signal -> {
                    readingInput = false;
                    stopIfPointless();
                });
    }

    private void started() {
        result.onCancel(this::closeTransport);
        outputSent.asMono().subscribe(null, null, this::closeTransport);
        transport.onClose().then(Mono.fromSupplier(this::failure)).subscribe(result::error, null, result::success);
        request(1);
    }

    private void closeTransport() {
        lifecycle.beginClose(null);
    }

    private @Nullable Throwable failure() {
        Throwable fault = lifecycle.fault();
        return fault == null ? handlerFailure : fault;
    }

    /** Once nothing can be written, the handler runs on only to see the rest of its input. */
    private void stopIfPointless() {
        if (outputIsLost && !readingInput) {
            dispose();
        }
    }

    @Override
    public Context currentContext() {
        return Context.of(result.contextView()).put(transport, true);
    }

    @Override
    protected void hookOnSubscribe(Subscription subscription) {
        // No demand until the transport has started.
    }

    @Override
    protected void hookOnNext(JsonNode message) {
        unfinished.incrementAndGet();
        sender.send(message, this);
    }

    @Override
    protected void hookOnError(Throwable failure) {
        handlerFailure = failure;
    }

    @Override
    protected void hookFinally(SignalType type) {
        finishOne();
    }

    @Override
    public void accepted() {
        finishOne();
        if (unwritten.incrementAndGet() < MAX_UNWRITTEN) {
            request(1);
        }
    }

    @Override
    public void written() {
        if (unwritten.getAndDecrement() == MAX_UNWRITTEN) {
            request(1);
        }
    }

    /** The transport has reported the failure to {@code errors()}, or is closing for it. */
    @Override
    public void failed(JsonNode message, Throwable failure) {
        if (failure instanceof TransportAlreadyClosedException) {
            outputIsLost = true;
            stopIfPointless();
        } else if (failure instanceof UnencodableException) {
            log.error("Skipped a message of the handler's. {}", failure.getMessage());
        }
        written();
    }

    private void finishOne() {
        if (unfinished.decrementAndGet() == 0) {
            outputSent.tryEmitEmpty();
        }
    }
}
