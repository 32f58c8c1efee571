package dev.sluice.transport.internal;

import dev.sluice.transport.TransportException;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Operators;
import tools.jackson.databind.JsonNode;

/**
 * The inbound flux: holds what was read, and parses each item when there is demand for it.
 *
 * <p>Reactor's sinks would run the subscriber on whichever thread asks for more. Here a request only wakes the
 * producer, which delivers on its own thread and reads again once nothing is held. That is the bound. What is still
 * held at the end is delivered, as demand comes, on a short-lived thread of the transport.
 *
 * @param <T> a message as it is held
 */
public final class Inbound<T> extends Flux<JsonNode> {

    private final Threads threads;
    private final Function<T, @Nullable JsonNode> parser;
    private final AtomicBoolean taken = new AtomicBoolean();

    private final Object lock = new Object();
    private final Queue<T> held = new ArrayDeque<>();
    private @Nullable CoreSubscriber<? super JsonNode> subscriber;
    private @Nullable Thread deliverer;
    private @Nullable Throwable cause;
    private long demand;
    private boolean waitsForDemand = true;
    private boolean ended;
    private boolean cancelled;

    /** The parser returns null for an item that is to be skipped. */
    public Inbound(Threads threads, Function<T, @Nullable JsonNode> parser) {
        this.threads = threads;
        this.parser = parser;
    }

    @Override
    public void subscribe(CoreSubscriber<? super JsonNode> actual) {
        if (taken.getAndSet(true)) {
            Operators.error(actual, new TransportException("inbound() has a subscriber already, and allows only one"));
            return;
        }
        actual.onSubscribe(new Demand());
        synchronized (lock) {
            subscriber = cancelled ? null : actual;
            changed();
        }
    }

    public void add(T item) {
        synchronized (lock) {
            if (!cancelled && !ended) {
                held.add(item);
            }
        }
    }

    /** Delivers on the calling thread until nothing is held (true), or it may no longer wait for demand (false). */
    public boolean deliver(Pace pace) {
        synchronized (lock) {
            if (ended || held.isEmpty()) {
                return held.isEmpty();
            }
            deliverer = Thread.currentThread();
        }
        try {
            return deliverHeld(pace);
        } finally {
            leave();
        }
    }

    /** Frees the producer from waiting for demand, now and later. */
    public void stopWaiting() {
        synchronized (lock) {
            waitsForDemand = false;
            changed();
        }
    }

    /** Ends the flux after what is held, and waits for whatever can be delivered without more demand. */
    public void end(@Nullable Throwable failure, Deadline deadline) {
        synchronized (lock) {
            ended = true;
            cause = failure;
            stopWaiting();
            deadline.await(lock, () -> deliverer == null || Threads.isSpent(deliverer));
        }
    }

    private boolean deliverHeld(Pace pace) {
        while (true) {
            CoreSubscriber<? super JsonNode> target;
            T item;
            boolean more;
            synchronized (lock) {
                if (!canGoOn()) {
                    pace.beforeWait();
                    Deadline.waitUntil(lock, this::canGoOn);
                }
                target = subscriber;
                if (target == null || demand == 0 || held.isEmpty()) {
                    return held.isEmpty();
                }
                item = held.remove();
                more = !held.isEmpty();
                demand -= demand == Long.MAX_VALUE ? 0 : 1;
            }
            pace.beforeMessage(more);
            JsonNode message = parser.apply(item);
            if (message == null) {
                addDemand(1);
            } else {
                target.onNext(message);
            }
        }
    }

    private void deliverRest() {
        try {
            if (deliverHeld(more -> {})) {
                terminate();
            }
        } finally {
            leave();
        }
    }

    private void terminate() {
        CoreSubscriber<? super JsonNode> target;
        Throwable failure;
        synchronized (lock) {
            target = subscriber;
            failure = cause;
            subscriber = null;
        }
        if (target != null && failure != null) {
            target.onError(failure);
        } else if (target != null) {
            target.onComplete();
        }
    }

    private void leave() {
        synchronized (lock) {
            deliverer = null;
            if (ended) {
                changed();
            }
        }
    }

    private void addDemand(long count) {
        synchronized (lock) {
            demand = Operators.addCap(demand, count);
            if (deliverer != Thread.currentThread()) {
                changed();
            }
        }
    }

    private boolean canGoOn() {
        return held.isEmpty() || (subscriber != null && demand > 0) || !waitsForDemand;
    }

    private void changed() {
        if (ended && deliverer == null && subscriber != null && (demand > 0 || held.isEmpty())) {
            deliverer = threads.start("inbound", this::deliverRest);
        }
        lock.notifyAll();
    }

    /** Lets the producer act between messages. */
    public interface Pace {

        /** Called before each message is parsed, with whether more are held behind it. */
        void beforeMessage(boolean more);

        /** Called before a wait for demand. It runs under the lock, so it must not block. */
        default void beforeWait() {}
    }

    private final class Demand implements Subscription {

        @Override
        public void request(long count) {
            if (Operators.validate(count)) {
                addDemand(count);
            }
        }

        @Override
        public void cancel() {
            synchronized (lock) {
                cancelled = true;
                subscriber = null;
                held.clear();
                changed();
            }
        }
    }
}
