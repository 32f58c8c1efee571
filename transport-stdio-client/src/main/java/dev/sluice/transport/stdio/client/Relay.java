package dev.sluice.transport.stdio.client;

import dev.sluice.transport.internal.Deadline;
import dev.sluice.transport.internal.Inbound;
import dev.sluice.transport.internal.Threads;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.Queue;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import tools.jackson.databind.JsonNode;

/**
 * A supervisor's read loop: delivers each child's messages in turn. It has a thread apart from the one that restarts,
 * so that a subscriber can block on a send that waits for the restart.
 */
final class Relay {

    /** How many messages a child may be ahead of the subscriber. */
    private static final int PREFETCH = 16;

    /** With a subscriber that asks for nothing, restarts wait once this many children's last lines are held. */
    private static final int MAX_CHILDREN = 4;

    private final Inbound<JsonNode> inbound;
    private final Threads threads;

    private final Object lock = new Object();
    private final Queue<Iterator<JsonNode>> children = new ArrayDeque<>();
    private @Nullable Thread reader;
    private boolean finishing;

    Relay(Threads threads) {
        this.inbound = new Inbound<>(threads, message -> message);
        this.threads = threads;
    }

    Flux<JsonNode> inbound() {
        return inbound;
    }

    /** Subscribes at once, since a handshake's response must be seen while an earlier child's lines are held. */
    void add(Flux<JsonNode> messages) {
        Iterator<JsonNode> child = messages.toIterable(PREFETCH).iterator();
        synchronized (lock) {
            children.add(child);
            reader = reader == null ? threads.start("reader", this::run) : reader;
            lock.notifyAll();
        }
    }

    void awaitRoom(BooleanSupplier orElse) {
        Deadline.never().await(lock, () -> children.size() < MAX_CHILDREN || orElse.getAsBoolean());
    }

    /** Takes the last lines of the children, which have all closed, and ends the flux after them. */
    void end(@Nullable Throwable cause, Deadline deadline) {
        Thread running;
        synchronized (lock) {
            finishing = true;
            running = reader;
            lock.notifyAll();
        }
        inbound.stopWaiting();
        if (running != null) {
            deadline.join(running);
        }
        inbound.end(cause, deadline);
    }

    private void run() {
        for (Iterator<JsonNode> child = nextChild(false); child != null; child = nextChild(true)) {
            while (child.hasNext()) {
                inbound.add(child.next());
                inbound.deliver(more -> {});
                // Reactor's iterator fails on an interrupt flag that the subscriber left set.
                Thread.interrupted();
            }
        }
    }

    private @Nullable Iterator<JsonNode> nextChild(boolean dropCurrent) {
        synchronized (lock) {
            if (dropCurrent) {
                children.remove();
                lock.notifyAll();
            }
            Deadline.waitUntil(lock, () -> finishing || !children.isEmpty());
            return children.peek();
        }
    }
}
