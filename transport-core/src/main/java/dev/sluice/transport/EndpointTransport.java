package dev.sluice.transport;

import dev.sluice.transport.internal.Endpoint;
import dev.sluice.transport.internal.Options;
import dev.sluice.transport.internal.Role;
import dev.sluice.transport.internal.StreamTransport;
import dev.sluice.transport.internal.Threads;
import java.util.function.Function;
import org.reactivestreams.Publisher;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

/** A transport that is its endpoint and nothing more. */
final class EndpointTransport implements Transport {

    private final StreamTransport streams;

    EndpointTransport(Role role, Options options, Endpoint end) {
        this.streams = new StreamTransport(this, role, options, new Threads("memory"), end);
    }

    @Override
    public Flux<JsonNode> inbound() {
        return streams.inbound();
    }

    @Override
    public Mono<Void> start() {
        return streams.lifecycle().start();
    }

    @Override
    public Mono<Void> send(JsonNode envelope) {
        return streams.send(envelope);
    }

    @Override
    public Disposable onDrain(Publisher<Void> work) {
        return streams.lifecycle().onDrain(work);
    }

    @Override
    public Mono<Void> close() {
        return streams.lifecycle().close();
    }

    @Override
    public Mono<Void> onClose() {
        return streams.lifecycle().onClose();
    }

    @Override
    public Flux<Throwable> errors() {
        return streams.lifecycle().errors();
    }

    @Override
    public Mono<Void> serve(Function<? super Flux<JsonNode>, ? extends Publisher<? extends JsonNode>> handler) {
        return streams.lifecycle().serve(handler);
    }
}
