package dev.sluice.transport.stdio.client.internal.supervision;

import dev.sluice.transport.internal.codec.LineDecoder;
import dev.sluice.transport.internal.codec.LineEncoder;
import dev.sluice.transport.internal.concurrent.Deadline;
import dev.sluice.transport.internal.concurrent.Task;
import dev.sluice.transport.internal.concurrent.Threads;
import dev.sluice.transport.internal.io.Inbound;
import dev.sluice.transport.internal.lifecycle.Faults;
import dev.sluice.transport.internal.lifecycle.Lifecycle;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Queue;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import reactor.core.CoreSubscriber;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Operators;
import tools.jackson.databind.JsonNode;

/**
 * A supervisor's read loop: it delivers each child's messages in turn. It has a thread of its own, so that a subscriber
 * can block on a send that waits for a restart.
 */
final class Relay {

    /** A child may be this many messages ahead of the subscriber, or this many bytes of the heap. */
    private static final int MAX_MESSAGES_AHEAD = 16;

    private static final long MAX_BYTES_AHEAD = 256 * 1024;

    /** With a subscriber that asks for nothing, restarts wait once this many children's last lines are held. */
    private static final int MAX_CHILDREN = 4;

    /** What a value in a tree takes, roughly, besides its text. */
    private static final long BYTES_PER_VALUE = 64;

    private record Held(Inbound.Item message, long bytes) {}

    private final Lifecycle lifecycle;
    private final Threads threads;
    private final Inbound inbound;

    private final Object lock = new Object();
    private final Queue<Feed> children = new ArrayDeque<>();
    private @Nullable Task reader;
    private boolean finishing;

    Relay(Lifecycle lifecycle, Threads threads) {
        this.lifecycle = lifecycle;
        this.threads = threads;
        this.inbound = new Inbound(lifecycle, threads);
    }

    Flux<JsonNode> inbound() {
        return inbound;
    }

    void start() {
        reader = threads.start("reader", this::run);
    }

    /** The subscriber for the next child. It reads at once, since a handshake must not wait for an earlier child's lines. */
    Feed nextFeed() {
        Feed feed = new Feed();
        synchronized (lock) {
            children.add(feed);
        }
        return feed;
    }

    void awaitRoom(BooleanSupplier orElse) {
        synchronized (lock) {
            Deadline.waitUntil(lock, () -> children.size() < MAX_CHILDREN || orElse.getAsBoolean());
        }
    }

    /** Takes the last lines of the children, which have all closed, and ends the flux after them. */
    void end(Deadline deadline) {
        synchronized (lock) {
            finishing = true;
            lock.notifyAll();
        }
        inbound.stopWaiting();
        if (reader != null) {
            reader.await(deadline);
        }
        inbound.end(deadline);
    }

    private void run() {
        try {
            for (Held next = next(); next != null; next = next()) {
                inbound.add(next.message());
                inbound.deliver(more -> {});
            }
        } catch (Throwable thrown) {
            lifecycle.fail(Faults.of("Reading failed", thrown));
        }
    }

    /** Waits for the oldest child's next message. Returns null when there will be no more. */
    private @Nullable Held next() {
        while (true) {
            Feed feed;
            Held next;
            boolean resume;
            synchronized (lock) {
                Deadline.waitUntil(
                        lock,
                        () -> children.isEmpty()
                                ? finishing
                                : children.element().isReady());
                feed = children.peek();
                if (feed == null) {
                    return null;
                }
                next = feed.messages.poll();
                if (next == null) {
                    children.remove();
                    lock.notifyAll();
                    continue;
                }
                feed.bytes -= next.bytes();
                resume = feed.paused && !feed.isFull();
                feed.paused &= !resume;
            }
            if (resume) {
                feed.request(1);
            }
            return next;
        }
    }

    /** A tree can be a hundred times the size of its line, so a large one that must wait is kept as a line. */
    private Held hold(JsonNode message) {
        long bytes = weigh(message);
        if (bytes < MAX_BYTES_AHEAD || inbound.hasDemand()) {
            return new Held(() -> message, bytes);
        }
        ByteBuffer line = LineEncoder.encode(message);
        return new Held(() -> LineDecoder.decode(line), bytes);
    }

    private static long weigh(JsonNode node) {
        long bytes = BYTES_PER_VALUE + (node.isString() ? node.stringValue().length() : 0);
        for (Map.Entry<String, JsonNode> member : node.properties()) {
            bytes += member.getKey().length();
        }
        for (JsonNode child : node) {
            bytes += weigh(child);
        }
        return bytes;
    }

    /** One child's messages that the subscriber has not been given. The relay's lock guards it. */
    final class Feed implements CoreSubscriber<JsonNode> {

        final Queue<Held> messages = new ArrayDeque<>();
        long bytes;

        private volatile Subscription subscription = Operators.emptySubscription();
        private volatile boolean paused;
        private boolean ended;

        boolean isFull() {
            return messages.size() >= MAX_MESSAGES_AHEAD || bytes >= MAX_BYTES_AHEAD;
        }

        boolean isReady() {
            return ended || !messages.isEmpty();
        }

        void request(int more) {
            subscription.request(more);
        }

        @Override
        public void onSubscribe(Subscription child) {
            subscription = child;
            request(1);
        }

        @Override
        public void onNext(JsonNode message) {
            insert(message);
            boolean full;
            synchronized (lock) {
                full = isFull();
                paused = full;
            }
            if (!full) {
                request(1);
            }
        }

        /** Adds a message after those that the child has written so far. */
        void insert(JsonNode message) {
            Held held = hold(message);
            synchronized (lock) {
                messages.add(held);
                bytes += held.bytes();
                lock.notifyAll();
            }
        }

        boolean isPaused() {
            return paused;
        }

        @Override
        public void onError(Throwable failure) {
            lifecycle.fail(Faults.of("Reading failed", failure));
            onComplete();
        }

        @Override
        public void onComplete() {
            synchronized (lock) {
                ended = true;
                lock.notifyAll();
            }
        }
    }
}
