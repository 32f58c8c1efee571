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

/**
 * One of two linked transports, for tests. They frame, bound and close as the stdio transports do, with a pipe in
 * memory between them. The pipe holds up to 1 MiB until the other end starts and reads. When one end has closed, the
 * other closes too.
 */
public final class InMemoryTransport implements Transport {

    private final StreamTransport streams;

    InMemoryTransport(Role role, Options options, Endpoint end) {
        this.streams = new StreamTransport(this, role, options, new Threads("memory"), end);
    }

    /** {@return two linked transports with the default options, neither of them started} */
    public static Pair pair() {
        return pair(JsonLines.DEFAULT_MAX_LINE_BYTES);
    }

    /**
     * Links two transports, neither of them started.
     *
     * @param maxLineBytes the line limit of both
     * @return the two
     */
    public static Pair pair(int maxLineBytes) {
        Options options = Options.defaults(InMemoryTransport.class)
                .withMaxLineBytes(maxLineBytes)
                .withCloseOnShutdown(false);
        return pair(options, options);
    }

    static Pair pair(Options client, Options server) {
        Pipe toServer = new Pipe();
        Pipe toClient = new Pipe();
        PipeEnd clientEnd = new PipeEnd(toClient, toServer);
        PipeEnd serverEnd = new PipeEnd(toServer, toClient);
        Pair pair = new Pair(
                new InMemoryTransport(Role.CLIENT, client, clientEnd),
                new InMemoryTransport(Role.SERVER, server, serverEnd));
        clientEnd.alsoClose(pair.server().close());
        serverEnd.alsoClose(pair.client().close());
        return pair;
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

    /**
     * Two linked transports.
     *
     * @param client the end whose reading never waits for its writing
     * @param server the end that stops reading while its output is not read
     */
    public record Pair(Transport client, Transport server) {}
}
