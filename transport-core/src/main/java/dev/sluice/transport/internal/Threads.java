package dev.sluice.transport.internal;

import java.util.concurrent.atomic.AtomicInteger;

/** Starts one transport's threads, named {@code sluice-KIND-N-JOB}, and recognises them. */
public final class Threads {

    private static final AtomicInteger TRANSPORTS = new AtomicInteger();

    private final String prefix;

    public Threads(String kind) {
        this.prefix = "sluice-" + kind + "-" + TRANSPORTS.incrementAndGet() + "-";
    }

    /** Runs the task on a new daemon thread. */
    public Thread start(String job, Runnable task) {
        return start(job, task, true);
    }

    public Thread start(String job, Runnable task, boolean daemon) {
        Thread thread = new OwnThread(this, task, prefix + job);
        thread.setDaemon(daemon);
        thread.start();
        return thread;
    }

    boolean includeCurrent() {
        return Thread.currentThread() instanceof OwnThread own && own.owner == this;
    }

    /** Notes that the thread is inside {@code System.exit}, from which it never returns. */
    static void markExiting(Thread thread) {
        if (thread instanceof OwnThread own) {
            own.exiting = true;
        }
    }

    /** Whether the thread has ended or will do nothing more. */
    static boolean isSpent(Thread thread) {
        return !thread.isAlive() || (thread instanceof OwnThread own && own.exiting);
    }

    private static final class OwnThread extends Thread {

        final Threads owner;
        volatile boolean exiting;

        OwnThread(Threads owner, Runnable task, String name) {
            super(null, task, name, 0, false);
            this.owner = owner;
        }
    }
}
