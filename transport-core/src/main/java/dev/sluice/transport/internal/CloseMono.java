package dev.sluice.transport.internal;

import dev.sluice.transport.Transport;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Operators;
import reactor.util.context.Context;

/**
 * What {@code close()} returns. It begins the close and waits for it, unless the close would in turn wait for the
 * subscriber. The thread alone does not show that: {@code request(…).then(close())} subscribes on the reader and must
 * wait. So on the transport's threads only {@code block()} counts as re-entrant.
 */
final class CloseMono extends Mono<Void> {

    private final Transport contextKey;
    private final Threads threads;
    private final Runnable begin;
    private final Mono<Void> finished;

    CloseMono(Transport contextKey, Threads threads, Runnable begin, Mono<Void> finished) {
        this.contextKey = contextKey;
        this.threads = threads;
        this.begin = begin;
        this.finished = finished;
    }

    @Override
    public void subscribe(CoreSubscriber<? super Void> actual) {
        Context context = actual.currentContext();
        if (context.hasKey(contextKey) || context.hasKey(this)) {
            begin.run();
            Operators.complete(actual);
        } else {
            finished.subscribe(actual);
            begin.run();
        }
    }

    @Override
    public @Nullable Void block() {
        return forBlocking().block();
    }

    @Override
    public @Nullable Void block(Duration timeout) {
        return forBlocking().block(timeout);
    }

    @Override
    public Optional<Void> blockOptional() {
        return forBlocking().blockOptional();
    }

    @Override
    public Optional<Void> blockOptional(Duration timeout) {
        return forBlocking().blockOptional(timeout);
    }

    private Mono<Void> forBlocking() {
        return threads.includeCurrent() ? Mono.fromRunnable(begin) : hide();
    }
}
