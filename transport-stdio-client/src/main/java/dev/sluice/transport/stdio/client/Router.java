package dev.sluice.transport.stdio.client;

import dev.sluice.transport.JsonLines;
import dev.sluice.transport.SendQueueFullException;
import dev.sluice.transport.TransportAlreadyClosedException;
import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.Envelopes;
import dev.sluice.transport.internal.Outcomes;
import dev.sluice.transport.internal.Threads;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** A supervisor's outbound side: passes each send to the child that it is for, or holds it until one is ready. */
final class Router {

    /** Held as bytes, which can be counted, and which later changes to the caller's tree do not touch. */
    private record Waiting(ByteBuffer line, MonoSink<Void> send) {}

    private final long maxPendingBytes;
    private final Threads threads;

    private final Object lock = new Object();
    private final Queue<Waiting> waiting = new ArrayDeque<>();
    private long waitingBytes;
    private @Nullable Child alive;
    private boolean ready;
    private @Nullable TransportException closedBy;
    private boolean closed;

    Router(long maxPendingBytes, Threads threads) {
        this.threads = threads;
        this.maxPendingBytes = maxPendingBytes;
    }

    /** Throws if the send is refused. */
    void send(JsonNode message, MonoSink<Void> send) {
        JsonNode id = message.get("id");
        if (id != null && !message.has("method") && Envelopes.key(id) != null) {
            answer(ChildIds.origin(id), (ObjectNode) message, send);
            return;
        }
        Child child = readyChild();
        if (child == null) {
            child = holdUnlessReady(new Waiting(JsonLines.encode(message), send));
        }
        if (child != null) {
            pass(message, child, send);
        }
    }

    /** From now on answers can reach this child, which may ask something during its handshake. */
    void launched(Child child) {
        synchronized (lock) {
            alive = child;
            ready = false;
        }
    }

    /**
     * Passes the held sends on, in order, and then lets new ones through. A send that ends at once hears of it on
     * another thread, since its subscriber may block on a new send, which waits for this one.
     */
    void open(Child child) {
        Thread opener = Thread.currentThread();
        List<Runnable> postponed = new ArrayList<>();
        Executor signals = signal -> {
            if (Thread.currentThread() == opener) {
                postponed.add(signal);
            } else {
                signal.run();
            }
        };
        for (Waiting next = nextFor(child); next != null; next = nextFor(child)) {
            ByteBuffer line = next.line();
            MonoSink<Void> send = next.send();
            Mono.defer(() -> child.send(JsonLines.decode(line)))
                    .subscribe(
                            null,
                            e -> signals.execute(() -> Outcomes.fail(send, e)),
                            () -> signals.execute(() -> Outcomes.succeed(send, null)));
        }
        if (!postponed.isEmpty()) {
            threads.start("writer", () -> postponed.forEach(Runnable::run));
        }
    }

    void gone(Child child) {
        synchronized (lock) {
            if (alive == child) {
                alive = null;
                ready = false;
            }
        }
    }

    /** Refuses further sends, and fails those that are held. */
    void close(@Nullable TransportException cause) {
        List<Waiting> lost;
        synchronized (lock) {
            closed = true;
            closedBy = cause;
            lost = List.copyOf(waiting);
            waiting.clear();
        }
        lost.forEach(
                held -> Outcomes.fail(held.send(), cause == null ? new TransportAlreadyClosedException(null) : cause));
    }

    private void answer(ChildIds.Origin asker, ObjectNode response, MonoSink<Void> send) {
        Child child;
        synchronized (lock) {
            checkOpen();
            child = alive;
        }
        if (child == null || child.generation() != asker.generation()) {
            send.success();
        } else {
            pass(JsonNodeFactory.instance.objectNode().setAll(response).set("id", asker.id()), child, send);
        }
    }

    private static void pass(JsonNode message, Child child, MonoSink<Void> send) {
        child.send(message).subscribe(null, send::error, send::success);
    }

    private @Nullable Child readyChild() {
        synchronized (lock) {
            checkOpen();
            return ready ? alive : null;
        }
    }

    private @Nullable Child holdUnlessReady(Waiting held) {
        synchronized (lock) {
            Child child = readyChild();
            if (child == null) {
                if (!waiting.isEmpty() && waitingBytes + held.line().remaining() > maxPendingBytes) {
                    throw new SendQueueFullException(maxPendingBytes);
                }
                waiting.add(held);
                waitingBytes += held.line().remaining();
            }
            return child;
        }
    }

    private @Nullable Waiting nextFor(Child child) {
        synchronized (lock) {
            if (alive != child) {
                return null;
            }
            Waiting next = waiting.poll();
            ready = next == null;
            waitingBytes -= next == null ? 0 : next.line().remaining();
            return next;
        }
    }

    private void checkOpen() {
        if (closed) {
            throw new TransportAlreadyClosedException(closedBy);
        }
    }
}
