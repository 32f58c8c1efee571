package dev.sluice.bridge.internal.limits;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.sluice.bridge.internal.protocol.Refusal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/**
 * All timed work of one bridge, on one thread of Reactor's parallel scheduler. That thread is running before a request
 * is let in, so a timeout still fires when the system has no more threads to give.
 */
public final class Timers {

    private final Logger log;
    private volatile Scheduler.@Nullable Worker worker;

    // Guarded by this.
    private final List<Chore> chores = new ArrayList<>();
    private boolean stopped;

    private record Chore(long periodNanos, Runnable task) {}

    public Timers(Logger log) {
        this.log = log;
    }

    /** Adds a task that runs from the start to the stop. */
    public synchronized void every(Duration period, Runnable task) {
        chores.add(new Chore(period.toNanos(), task));
    }

    /** Starts the tasks unless they are running, or throws a {@link Refusal}. */
    public void start() {
        if (worker == null) {
            startOnce();
        }
    }

    /** Emits after the delay. It stays silent if the timers are not running, since nothing is left to time then. */
    public Mono<Boolean> after(Duration delay) {
        return Mono.create(sink -> {
            synchronized (this) {
                if (worker != null && !stopped) {
                    sink.onCancel(worker.schedule(() -> sink.success(true), delay.toNanos(), NANOSECONDS));
                }
            }
        });
    }

    public synchronized void stop() {
        stopped = true;
        if (worker != null) {
            worker.dispose();
        }
    }

    private synchronized void startOnce() {
        if (worker != null || stopped) {
            return;
        }
        Scheduler.Worker started = Schedulers.parallel().createWorker();
        try {
            for (Chore chore : chores) {
                started.schedulePeriodically(() -> run(chore), chore.periodNanos(), chore.periodNanos(), NANOSECONDS);
            }
            worker = started;
        } catch (RuntimeException | Error e) {
            started.dispose();
            log.error("Could not start the bridge's timers", e);
            throw Refusal.noThread();
        }
    }

    /** A periodic task that throws would never run again. */
    private void run(Chore chore) {
        try {
            chore.task().run();
        } catch (RuntimeException | Error e) {
            log.error("A periodic task of the bridge failed", e);
        }
    }
}
