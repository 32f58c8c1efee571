package dev.sluice.transport.internal.concurrent;

import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.core.publisher.Operators;
import reactor.util.context.Context;

/**
 * Gives a waiting subscriber its outcome. Reactor lets errors such as {@code NoClassDefFoundError} escape from a
 * subscriber, and one that escaped here would leave all those after it waiting.
 */
public final class Outcomes {

    private Outcomes() {}

    /** With null, it completes empty. */
    public static <T> void succeed(MonoSink<T> waiting, @Nullable T value) {
        try {
            waiting.success(value);
        } catch (Throwable thrown) {
            drop(thrown);
        }
    }

    public static void fail(MonoSink<?> waiting, Throwable failure) {
        contain(() -> waiting.error(failure));
    }

    /** Runs the action. Whatever it throws is logged by Reactor, and goes no further. */
    public static void contain(Runnable action) {
        try {
            action.run();
        } catch (Throwable thrown) {
            drop(thrown);
        }
    }

    /** As {@code Mono.defer}, but whatever the supplier throws becomes the outcome. */
    public static <T> Mono<T> defer(Supplier<? extends Mono<T>> supplier) {
        return Mono.defer(() -> {
            try {
                return supplier.get();
            } catch (Throwable thrown) {
                return Mono.error(thrown);
            }
        });
    }

    /** The same signal, for many subscribers: one that throws does not keep it from the others. */
    public static <T> Mono<T> forEachSubscriber(Mono<T> signal) {
        return Mono.create(one -> one.onCancel(
                signal.singleOptional().subscribe(value -> succeed(one, value.orElse(null)), e -> fail(one, e))));
    }

    private static void drop(Throwable thrown) {
        try {
            Operators.onErrorDropped(thrown, Context.empty());
        } catch (Throwable loggingFailedToo) {
            // There is nowhere left to report it, as when the heap is full.
        }
    }
}
