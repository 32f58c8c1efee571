package dev.sluice.transport.internal.rpc;

import java.time.Duration;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoOperator;

/** A wait for a response, which refuses to block the one thread that could read it. */
final class RequestMono<T> extends MonoOperator<T, T> {

    private final BooleanSupplier onReader;

    RequestMono(Mono<T> request, BooleanSupplier onReader) {
        super(request);
        this.onReader = onReader;
    }

    @Override
    public void subscribe(CoreSubscriber<? super T> actual) {
        source.subscribe(actual);
    }

    @Override
    public @Nullable T block() {
        return forBlocking().block();
    }

    @Override
    public @Nullable T block(Duration timeout) {
        return forBlocking().block(timeout);
    }

    @Override
    public Optional<T> blockOptional() {
        return forBlocking().blockOptional();
    }

    @Override
    public Optional<T> blockOptional(Duration timeout) {
        return forBlocking().blockOptional(timeout);
    }

    private Mono<T> forBlocking() {
        if (onReader.getAsBoolean()) {
            throw new IllegalStateException("block() was called on the transport's reader, which is the"
                    + " thread that must read the response. Chain the call, give the peer a handlerScheduler, or move"
                    + " the blocking code to Schedulers.boundedElastic()");
        }
        return Mono.from(source);
    }
}
