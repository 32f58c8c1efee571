package dev.sluice.transport.stdio.client.internal.supervision;

import dev.sluice.transport.TransportAlreadyClosedException;
import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.codec.Envelopes;
import dev.sluice.transport.internal.codec.LineDecoder;
import dev.sluice.transport.internal.codec.LineEncoder;
import dev.sluice.transport.internal.concurrent.Outcomes;
import dev.sluice.transport.internal.concurrent.Threads;
import dev.sluice.transport.internal.io.SendQueue;
import dev.sluice.transport.internal.io.SendQueue.Send;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.util.context.Context;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** A supervisor's outbound side: passes each send to the child that it is for, or holds it until one is ready. */
final class Router {

    private final Threads threads;

    /** Held as bytes, which can be counted, and which later changes to the caller's tree do not touch. */
    private final SendQueue held;

    // Guarded by held.
    private @Nullable Child alive;
    private boolean ready;
    private @Nullable Supplier<TransportException> outage;

    Router(long maxPendingBytes, Threads threads) {
        this.threads = threads;
        this.held = new SendQueue(maxPendingBytes, threads);
    }

    long heldBytes() {
        return held.bytes();
    }

    boolean isInOutage() {
        synchronized (held) {
            return outage != null;
        }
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
            child = holdUnlessReady(new Send(LineEncoder.encode(message), send));
        }
        if (child != null) {
            pass(message, child, send);
        }
    }

    /** From now on answers can reach this child, which may ask something during its handshake. */
    void launched(Child child) {
        synchronized (held) {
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
        for (Send next = nextFor(child); next != null; next = nextFor(child)) {
            ByteBuffer line = next.line();
            MonoSink<Void> send = next.sender();
            Mono.defer(() -> child.send(LineDecoder.decode(line)))
                    .subscribe(
                            null,
                            e -> signals.execute(() -> Outcomes.fail(send, e)),
                            () -> signals.execute(() -> Outcomes.succeed(send, null)));
        }
        held.signalRoom();
        if (!postponed.isEmpty()) {
            threads.run("outcomes", () -> postponed.forEach(Runnable::run));
        }
    }

    void gone(Child child) {
        synchronized (held) {
            if (alive == child) {
                alive = null;
                ready = false;
            }
        }
    }

    /** Fails the held sends, and refuses new ones until a child is ready. Each gets its own exception, since block() adds to it. */
    void refuseUntilOpen(Supplier<TransportException> cause) {
        List<Send> lost = new ArrayList<>();
        synchronized (held) {
            outage = cause;
            for (Send send = held.poll(); send != null; send = held.poll()) {
                lost.add(send);
            }
        }
        held.signalRoom();
        threads.run("fail", () -> lost.forEach(send -> Outcomes.fail(send.sender(), cause.get())));
    }

    /** Refuses further sends, and fails those that are held. */
    void close(@Nullable TransportException cause) {
        TransportException failure = cause == null ? new TransportAlreadyClosedException(null) : cause;
        held.abort(cause).forEach(send -> Outcomes.fail(send.sender(), failure));
    }

    private void answer(ChildIds.Origin asker, ObjectNode response, MonoSink<Void> send) {
        Child child;
        synchronized (held) {
            held.checkOpen();
            child = alive;
        }
        if (child == null || child.generation() != asker.generation()) {
            send.success();
        } else {
            pass(JsonNodeFactory.instance.objectNode().setAll(response).set("id", asker.id()), child, send);
        }
    }

    private static void pass(JsonNode message, Child child, MonoSink<Void> send) {
        child.send(message).subscribe(null, send::error, send::success, Context.of(send.contextView()));
    }

    private @Nullable Child readyChild() {
        synchronized (held) {
            held.checkOpen();
            if (outage != null) {
                throw outage.get();
            }
            return ready ? alive : null;
        }
    }

    private @Nullable Child holdUnlessReady(Send send) {
        synchronized (held) {
            Child child = readyChild();
            if (child == null) {
                held.add(send);
            }
            return child;
        }
    }

    private @Nullable Send nextFor(Child child) {
        synchronized (held) {
            if (alive != child) {
                return null;
            }
            Send next = held.poll();
            ready = next == null;
            outage = null;
            return next;
        }
    }
}
