package dev.sluice.bridge;

import dev.sluice.transport.SendQueueFullException;
import dev.sluice.transport.Transport;
import java.time.Duration;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import tools.jackson.databind.JsonNode;

/**
 * One server process and the replies that wait for it, from launch to close. A subclass decides which reply each
 * message belongs to. All state is guarded by the instance, and no subscriber is signalled under that lock.
 */
abstract sealed class Child permits Session, SharedChild {

    /** The cause holds the child's stderr, so it stays in the log. */
    static final String EXITED = "The MCP server exited before it answered";

    final Options options;
    final String name;

    private final Transport transport;
    private final Sinks.Empty<Void> closed = Sinks.empty();
    private final Map<Object, Reply> open = new LinkedHashMap<>();
    private State state = State.SERVING;
    private long lastUseNanos;

    private enum State {
        SERVING,
        DRAINING,
        ENDED
    }

    Child(Transport transport, String name, Options options) {
        this.transport = transport;
        this.name = name;
        this.options = options;
        this.lastUseNanos = options.now();
    }

    /** Takes a message from the child, on its reader thread. */
    abstract void route(JsonNode message);

    /** Ends the reply if it is one that would never end by itself. */
    abstract void endIfEndless(Reply reply);

    abstract void keepAlive(Reply reply);

    /** What a request gets that comes after the end. */
    abstract Refusal ended();

    /** Runs under the lock, while the reply has no subscriber and nothing else can signal it. */
    void onOpen(Reply reply) {}

    /** Runs under the lock. */
    void onRelease(Reply reply) {}

    final Mono<Void> start() {
        return transport.start().doOnSuccess(started -> {
            touch();
            Duration period = Duration.ofNanos(Math.min(
                    options.keepAliveInterval().toNanos() / 2,
                    options.idleTimeout().toNanos() / 4));
            Flux.interval(period).takeUntilOther(onClose()).subscribe(tick -> tick());
            transport.inbound().subscribe(this::route, this::died, this::inputEnded);
        });
    }

    /** Counts as use, which puts off the idle timeout. Returns false if the child has ended. */
    final synchronized boolean touch() {
        lastUseNanos = options.now();
        return state != State.ENDED;
    }

    final synchronized boolean hasEnded() {
        return state == State.ENDED;
    }

    /** Registers the reply, or throws a {@link Refusal}. */
    final synchronized void open(Reply reply) {
        if (state != State.SERVING) {
            throw state == State.ENDED ? ended() : Refusal.stopping();
        }
        if (open.size() >= options.maxOpenRequests()) {
            throw new Refusal(503, "The limit of " + open.size() + " open requests is reached (maxOpenRequests)");
        }
        if (open.putIfAbsent(reply.key(), reply) != null) {
            throw new Refusal(400, "A request with this id is still running. Give each request an id of its own");
        }
        onOpen(reply);
    }

    /** Registers the reply and sends its request, or throws a {@link Refusal}. */
    final void call(Reply reply, JsonNode request) {
        open(reply);
        transport.send(request).subscribe(null, failure -> {
            if (failure instanceof SendQueueFullException) {
                release(reply, () -> reply.refuse(notReading()));
            } else {
                options.logger().debug("Could not send a request to the {}", name, failure);
                fail(reply, EXITED);
            }
        });
    }

    /** Sends a message that gets no answer. Fails with a {@link Refusal}. */
    final Mono<Void> send(JsonNode message) {
        return transport.send(message).onErrorMap(e -> e instanceof SendQueueFullException ? notReading() : ended());
    }

    final void sendAndForget(JsonNode message) {
        transport.send(message).subscribe(null, e -> options.logger().debug("Could not write to the {}", name, e));
    }

    final synchronized @Nullable Reply find(JsonNode id) {
        return open.get(Mcp.key(id));
    }

    /** A live view, oldest first, for use under the lock. */
    final Collection<Reply> replies() {
        return open.values();
    }

    /** Forgets the reply and runs its {@code lastStep}, unless another thread came first. */
    final void release(Reply reply, Runnable lastStep) {
        boolean drained;
        synchronized (this) {
            if (!open.remove(reply.key(), reply)) {
                return;
            }
            onRelease(reply);
            drained = state == State.DRAINING && open.isEmpty();
        }
        lastStep.run();
        if (drained) {
            close();
        }
    }

    /** Takes no more requests, ends the endless streams, and closes once the running calls are answered. */
    final void drain() {
        List<Reply> running;
        synchronized (this) {
            if (state != State.SERVING) {
                return;
            }
            state = State.DRAINING;
            running = snapshot();
        }
        running.forEach(this::endIfEndless);
        if (running.isEmpty()) {
            close();
            return;
        }
        Mono.delay(options.drainTimeout()).takeUntilOther(onClose()).subscribe(timeout -> {
            if (!hasEnded()) {
                options.logger().warn("Closing the {} with calls still running (drainTimeout)", name);
                close();
            }
        });
    }

    /** Starts the close. What the child answers before it exits is still delivered. */
    final void close() {
        if (end()) {
            closeTransport();
        }
    }

    /** Completes when the process is gone. */
    final Mono<Void> onClose() {
        return closed.asMono();
    }

    private void died(Throwable cause) {
        options.logger().warn("The {} has ended: {}", name, cause.getMessage());
        inputEnded();
    }

    private void inputEnded() {
        // The state changes first, so that a client that has seen its error finds the child gone.
        if (end()) {
            failAll(EXITED);
            closeTransport();
        }
    }

    private synchronized boolean end() {
        boolean first = state != State.ENDED;
        state = State.ENDED;
        return first;
    }

    private synchronized boolean endIfIdle() {
        return options.now() - lastUseNanos >= options.idleTimeout().toNanos() && end();
    }

    private void closeTransport() {
        snapshot().forEach(this::endIfEndless);
        transport
                .close()
                .doFinally(signal -> {
                    failAll("The MCP server was stopped before it answered");
                    closed.tryEmitEmpty().orThrow();
                })
                .subscribe();
    }

    private void failAll(String why) {
        snapshot().forEach(reply -> fail(reply, why));
    }

    private void fail(Reply reply, String why) {
        release(reply, reply.isGet() ? reply::end : () -> reply.finish(Mcp.error(reply.id(), Mcp.INTERNAL_ERROR, why)));
    }

    private void tick() {
        List<Reply> replies = snapshot();
        replies.forEach(this::keepAlive);
        if (replies.stream().anyMatch(reply -> reply.isConnected() && !reply.isGet())) {
            touch();
        } else if (endIfIdle()) {
            options.logger().info("Closing the {}, unused for {} (idleTimeout)", name, options.idleTimeout());
            closeTransport();
        }
    }

    private synchronized List<Reply> snapshot() {
        return List.copyOf(open.values());
    }

    private static Refusal notReading() {
        return new Refusal(503, "The MCP server is not reading its input (maxPendingBytes)");
    }
}
