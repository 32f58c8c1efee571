package dev.sluice.transport.internal.concurrent;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** Counts the times that work is handed to a thread, and refuses some of them as a JVM with no thread to spare does. */
public final class HandOffs implements AutoCloseable {

    private final AtomicInteger count = new AtomicInteger();
    private final Set<String> refused = ConcurrentHashMap.newKeySet();

    /** Refuses the hand-offs whose numbers, counted from one, lie in this range. */
    public HandOffs(int first, int last) {
        Threads.beforeHandOff = job -> {
            int number = count.incrementAndGet();
            if (number >= first && number <= last) {
                refused.add(job);
                throw new OutOfMemoryError("unable to create native thread");
            }
        };
    }

    /** The names of the jobs that were refused. */
    public Set<String> refused() {
        return Set.copyOf(refused);
    }

    @Override
    public void close() {
        Threads.beforeHandOff = job -> {};
    }
}
