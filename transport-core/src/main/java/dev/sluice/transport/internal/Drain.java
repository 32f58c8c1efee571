package dev.sluice.transport.internal;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.SignalType;
import reactor.util.context.Context;

/** The work that a close waits for. It is subscribed on a thread of its own, since subscribing may block. */
final class Drain {

    /** How long work that is subscribed after the deadline gets to begin. */
    private static final long LATE_START_MILLIS = 200;

    private final Threads threads;
    private final Context context;
    private final Consumer<Throwable> onFailure;

    private final Object lock = new Object();
    private final Set<Work> unfinished = new LinkedHashSet<>();
    private final List<Thread> subscribing = new ArrayList<>();
    private boolean running;
    private boolean over;

    Drain(Threads threads, Context context, Consumer<Throwable> onFailure) {
        this.threads = threads;
        this.context = context;
        this.onFailure = onFailure;
    }

    Disposable add(Publisher<Void> source) {
        Work work = new Work(Objects.requireNonNull(source, "work"));
        synchronized (lock) {
            if (over) {
                return Disposables.disposed();
            }
            unfinished.add(work);
            if (running) {
                subscribe(List.of(work));
            }
        }
        return work;
    }

    /** Runs the work and then the flush, again if work has joined meanwhile. Returns how much work was cancelled. */
    int run(Deadline deadline, Runnable flush) {
        Thread first;
        synchronized (lock) {
            running = true;
            first = unfinished.isEmpty() ? null : subscribe(List.copyOf(unfinished));
        }
        if (first != null && deadline.hasPassed()) {
            Deadline.afterMillis(LATE_START_MILLIS).join(first);
        }
        List<Work> late;
        do {
            deadline.await(lock, unfinished::isEmpty);
            flush.run();
            late = endIfDone(deadline);
        } while (late == null);
        if (!late.isEmpty()) {
            cancel(late);
        }
        return late.size();
    }

    private void cancel(List<Work> late) {
        Deadline.afterMillis(LATE_START_MILLIS).join(threads.start("drain", () -> late.forEach(Work::dispose)));
        subscribing.forEach(Thread::interrupt);
    }

    private @Nullable List<Work> endIfDone(Deadline deadline) {
        synchronized (lock) {
            over = unfinished.isEmpty() || deadline.hasPassed();
            return over ? List.copyOf(unfinished) : null;
        }
    }

    private Thread subscribe(List<Work> works) {
        Thread thread = threads.start("drain", () -> works.forEach(Work::begin));
        subscribing.add(thread);
        return thread;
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
