package dev.sluice.transport.internal;

import org.jspecify.annotations.Nullable;
import reactor.core.publisher.MonoSink;
import reactor.core.publisher.Operators;
import reactor.util.context.Context;

/**
 * Gives a waiting subscriber its outcome. Reactor lets errors such as {@code NoClassDefFoundError} escape from a
 * subscriber, and one that did here would leave all those after it waiting.
 */
public final class Outcomes {

    private Outcomes() {}

    /** With null, it completes empty. */
    public static <T> void succeed(MonoSink<T> waiting, @Nullable T value) {
        try {
            waiting.success(value);
        } catch (Throwable thrown) {
            Operators.onErrorDropped(thrown, Context.empty());
        }
    }

    public static void fail(MonoSink<?> waiting, Throwable failure) {
        try {
            waiting.error(failure);
        } catch (Throwable thrown) {
            Operators.onErrorDropped(thrown, Context.empty());
        }
    }
}
