package dev.sluice.transport.internal.rpc;

import java.time.Duration;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoOperator;
import tools.jackson.databind.JsonNode;

/** A request that refuses to block the one thread that could read its response. */
final class RequestMono extends MonoOperator<JsonNode, JsonNode> {

    private final BooleanSupplier onReader;

    RequestMono(Mono<JsonNode> request, BooleanSupplier onReader) {
        super(request);
        this.onReader = onReader;
    }

    @Override
    public void subscribe(CoreSubscriber<? super JsonNode> actual) {
        source.subscribe(actual);
    }

    @Override
    public @Nullable JsonNode block() {
        return forBlocking().block();
    }

    @Override
    public @Nullable JsonNode block(Duration timeout) {
        return forBlocking().block(timeout);
    }

    @Override
    public Optional<JsonNode> blockOptional() {
        return forBlocking().blockOptional();
    }

    @Override
    public Optional<JsonNode> blockOptional(Duration timeout) {
        return forBlocking().blockOptional(timeout);
    }

    private Mono<JsonNode> forBlocking() {
        if (onReader.getAsBoolean()) {
            throw new IllegalStateException("request(...).block() was called on the transport's reader, which is the"
                    + " thread that must read the response. Chain the request, or move the blocking code to"
                    + " Schedulers.boundedElastic()");
        }
        return Mono.from(source);
    }
}
