package dev.sluice.transport.internal.lifecycle;

import dev.sluice.transport.internal.concurrent.Deadline;
import dev.sluice.transport.internal.concurrent.Outcomes;
import dev.sluice.transport.internal.concurrent.Task;
import dev.sluice.transport.internal.concurrent.Threads;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.reactivestreams.Publisher;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.SignalType;
import reactor.util.context.Context;

/** The work that a close waits for. It is subscribed on another thread than the close's, since subscribing may block. */
final class Drain {

    /** How long work that is subscribed after the deadline gets to begin. */
    private static final long LATE_START_MILLIS = 200;

    private final Threads threads;
    private final Context context;
    private final Consumer<Throwable> onFailure;

    private final Object lock = new Object();
    private final Set<Work> unfinished = new LinkedHashSet<>();
    private final List<Task> subscribing = new CopyOnWriteArrayList<>();
    private boolean running;
    private boolean over;

    Drain(Threads threads, Context context, Consumer<Throwable> onFailure) {
        this.threads = threads;
        this.context = context;
        this.onFailure = onFailure;
    }

    Disposable add(Publisher<Void> source) {
        Work work = new Work(Objects.requireNonNull(source, "work"));
        boolean joins;
        synchronized (lock) {
            if (over) {
                return Disposables.disposed();
            }
            unfinished.add(work);
            joins = running;
        }
        if (joins) {
            subscribe(List.of(work));
        }
        return work;
    }

    /** Runs the work and then the flush, again if work has joined meanwhile. Cancels what is left at the deadline. */
    void run(Deadline deadline, Runnable flush) {
        List<Work> first;
        synchronized (lock) {
            running = true;
            first = List.copyOf(unfinished);
        }
        if (!first.isEmpty()) {
            Task subscription = subscribe(first);
            if (deadline.hasPassed()) {
                subscription.await(Deadline.afterMillis(LATE_START_MILLIS));
            }
        }
        do {
            deadline.await(lock, unfinished::isEmpty);
            flush.run();
        } while (!endIfDone(deadline));
        if (cancelled() > 0) {
            // The set no longer changes.
            threads.run("drain", () -> unfinished.forEach(work -> Outcomes.contain(work::dispose)))
                    .await(Deadline.afterMillis(LATE_START_MILLIS));
            subscribing.forEach(Task::interrupt);
        }
    }

    /** How much work had not ended when the drain did. */
    int cancelled() {
        synchronized (lock) {
            return unfinished.size();
        }
    }

    private boolean endIfDone(Deadline deadline) {
        synchronized (lock) {
            over = unfinished.isEmpty() || deadline.hasPassed();
            return over;
        }
    }

    private Task subscribe(List<Work> works) {
        Task task = threads.run("drain", () -> works.forEach(Work::begin));
        subscribing.add(task);
        return task;
    }

    private final class Work extends BaseSubscriber<Void> {

        private final Publisher<Void> source;

        Work(Publisher<Void> source) {
            this.source = source;
        }

        void begin() {
            try {
                // Only a withdrawal keeps work from being subscribed: the deadline does not.
                if (!isDisposed() || isOver()) {
                    Flux.from(source).subscribe(this);
                }
            } catch (Throwable fatal) {
                onError(fatal);
            }
        }

        private boolean isOver() {
            synchronized (lock) {
                return over && unfinished.contains(this);
            }
        }

        @Override
        public Context currentContext() {
            return context;
        }

        @Override
        protected void hookOnError(Throwable failure) {
            onFailure.accept(failure);
        }

        /** A subscriber that was never subscribed does not hear of its own disposal. */
        @Override
        public void dispose() {
            super.dispose();
            hookFinally(SignalType.CANCEL);
        }

        @Override
        protected void hookFinally(SignalType type) {
            synchronized (lock) {
                if (!over) {
                    unfinished.remove(this);
                    lock.notifyAll();
                }
            }
        }
    }
}
