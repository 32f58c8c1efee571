package dev.sluice.transport;

import dev.sluice.transport.internal.lifecycle.Serving;
import java.util.Objects;
import java.util.function.Function;
import org.reactivestreams.Publisher;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

/**
 * A base for a transport that wraps another. It forwards every call and keeps the whole contract, so a subclass
 * overrides only what it changes. {@link #serve} goes through the subclass's own {@link #inbound} and {@link #send}.
 *
 * <p>An override should add operators to the result of {@code super}, so that the subscriber's {@code Context} reaches
 * the wrapped transport. It must not move the refusal of a send to another thread.
 */
public abstract class ForwardingTransport implements Transport {

    private final Transport delegate;
    private final Mono<Void> close;

    /**
     * Wraps a transport.
     *
     * @param delegate the transport that does the work
     */
    @SuppressWarnings("this-escape") // It is only compared, and only once the close is subscribed.
    protected ForwardingTransport(Transport delegate) {
        this.delegate = Objects.requireNonNull(delegate, "delegate");
        this.close = Mono.defer(delegate::close)
                .contextWrite(context -> context.hasKey(this) ? context.put(delegate, true) : context);
    }

    @Override
    public Flux<JsonNode> inbound() {
        return delegate.inbound();
    }

    @Override
    public Mono<Void> start() {
        return delegate.start();
    }

    @Override
    public Mono<Void> send(JsonNode envelope) {
        return delegate.send(envelope);
    }

    @Override
    public long pendingBytes() {
        return delegate.pendingBytes();
    }

    @Override
    public Disposable onDrain(Publisher<Void> work) {
        return delegate.onDrain(Flux.from(work).contextWrite(context -> context.put(this, true)));
    }

    @Override
    public Mono<Void> close() {
        return close;
    }

    @Override
    public Mono<Void> onClose() {
        return delegate.onClose();
    }

    @Override
    public Flux<Throwable> errors() {
        return delegate.errors();
    }

    @Override
    public Mono<Void> serve(Function<? super Flux<JsonNode>, ? extends Publisher<? extends JsonNode>> handler) {
        return Serving.serve(this, handler);
    }
}
