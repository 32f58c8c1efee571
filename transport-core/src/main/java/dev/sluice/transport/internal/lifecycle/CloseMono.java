package dev.sluice.transport.internal.lifecycle;

import dev.sluice.transport.internal.concurrent.Threads;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Operators;

/**
 * What {@code close()} returns. It begins the close and waits for it, unless the close would in turn wait for the
 * subscriber. The thread alone does not show that: {@code request(…).then(close())} subscribes on the reader, and must
 * wait. So on the transport's own threads a subscriber counts as re-entrant only from inside {@code block()}.
 */
final class CloseMono extends Mono<Void> {

    private final Lifecycle lifecycle;
    private final Threads threads;
    private final Mono<Void> finished;

    CloseMono(Lifecycle lifecycle, Threads threads, Mono<Void> finished) {
        this.lifecycle = lifecycle;
        this.threads = threads;
        this.finished = finished;
    }

    @Override
    public void subscribe(CoreSubscriber<? super Void> actual) {
        if (lifecycle.waitsFor(actual.currentContext()) || isAboutToBlock(threads)) {
            lifecycle.beginClose(null);
            Operators.complete(actual);
        } else {
            finished.subscribe(actual);
            lifecycle.beginClose(null);
        }
    }

    /** Overriding {@code block()} would not do, since a wrapper may have put an operator after this {@code Mono}. */
    static boolean isAboutToBlock(Threads threads) {
        return threads.includeCurrent()
                && StackWalker.getInstance()
                        .walk(frames ->
                                frames.anyMatch(frame -> frame.getMethodName().startsWith("block")
                                        && frame.getClassName().startsWith("reactor.core.publisher.")));
    }
}
