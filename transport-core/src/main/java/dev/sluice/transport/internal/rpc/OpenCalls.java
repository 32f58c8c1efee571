package dev.sluice.transport.internal.rpc;

import dev.sluice.transport.JsonRpcException;
import dev.sluice.transport.JsonRpcPeer.Progress;
import dev.sluice.transport.Transport;
import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.codec.Envelopes;
import dev.sluice.transport.internal.concurrent.Deadline;
import dev.sluice.transport.internal.concurrent.Outcomes;
import dev.sluice.transport.internal.lifecycle.Faults;
import dev.sluice.transport.internal.text.SafeText;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.util.context.Context;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;

/** A peer's own requests that wait for a response. Whoever removes a call from the map gives it its one outcome. */
final class OpenCalls {

    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

    private record Open(
            String method,
            Duration timeout,
            long madeAt,
            long expiresAt,
            @Nullable Watched watched,
            MonoSink<JsonNode> caller) {}

    /** A call that has asked for progress, which puts its timeout off, though not past {@code expiresBy}. */
    private record Watched(Consumer<? super Progress> listener, long expiresBy, boolean reported) {}

    private final Transport transport;
    private final Logger log;
    private final SkippedInput skipped;
    private final Runnable onOpened;
    private final Duration maxTotalTimeout;
    private final ProgressReports reports = new ProgressReports();
    private final Map<Long, Open> open = new ConcurrentHashMap<>();
    private final AtomicLong lastId = new AtomicLong();
    private final Alarm alarm = new Alarm(this::expire);

    private volatile @Nullable Throwable inputEndedBy;

    OpenCalls(Transport transport, PeerOptions options, SkippedInput skipped, Runnable onOpened) {
        this.skipped = skipped;
        this.transport = transport;
        this.log = options.logger();
        this.maxTotalTimeout = options.maxTotalTimeout();
        this.onOpened = onOpened;
    }

    long nextId() {
        return lastId.incrementAndGet();
    }

    /** It may be subscribed only once, since the id is given. */
    Mono<JsonNode> request(
            long id,
            String method,
            @Nullable JsonNode params,
            Duration timeout,
            @Nullable Consumer<? super Progress> listener) {
        JsonNode request =
                Envelopes.call(NODES.numberNode(id), method, listener == null ? params : reports.asking(id, params));
        return Mono.create(caller -> {
            long now = Alarm.now();
            long expiresAt = now + Deadline.nanos(timeout);
            Watched watched = listener == null
                    ? null
                    : new Watched(
                            listener, now + Math.max(Deadline.nanos(timeout), Deadline.nanos(maxTotalTimeout)), false);
            open.put(id, new Open(method, timeout, System.nanoTime(), expiresAt, watched, caller));
            Throwable ended = inputEndedBy;
            if (ended != null) {
                fail(id, ended);
                return;
            }
            onOpened.run();
            try {
                transport.send(request).subscribe(null, e -> fail(id, e), null, Context.of(caller.contextView()));
                // Both come after the send, so that a cancellation cannot overtake its request.
                caller.onCancel(() -> abandon(id, "The caller cancelled the request"));
                alarm.ringBy(expiresAt);
            } catch (RuntimeException | Error thrown) {
                // Such as a scheduler that gets no thread. A call that cannot time out might never end.
                if (abandon(id, "The caller failed")) {
                    Outcomes.fail(caller, Faults.of("The request could not be made", thrown));
                }
            }
        });
    }

    boolean isEmpty() {
        return open.isEmpty();
    }

    boolean anyWasMade() {
        return lastId.get() > 0;
    }

    /** Gives the response to its call, and returns false if that is not open. */
    boolean answer(JsonNode message) {
        Open call = Envelopes.key(message.get("id")) instanceof Long id ? open.remove(id) : null;
        if (call == null) {
            return false;
        }
        JsonNode result = message.get("result");
        JsonNode error = message.get("error");
        if (error != null && !error.isNull()) {
            Outcomes.fail(call.caller(), toException(error));
        } else if (result != null) {
            Outcomes.succeed(call.caller(), result);
        } else {
            Outcomes.fail(
                    call.caller(),
                    new TransportException("The response to " + call.method() + " has no result or error"));
        }
        return true;
    }

    /** Gives a progress report to its call, if that is still open. Returns false if its token is not this peer's. */
    boolean progress(JsonNode report) {
        Long id = reports.requestOf(report);
        if (id == null) {
            return false;
        }
        Open call = open.computeIfPresent(id, (same, earlier) -> renew(earlier));
        Watched watched = call == null ? null : call.watched();
        if (call != null && watched != null) {
            try {
                watched.listener().accept(ProgressReports.read(report));
            } catch (RuntimeException | Error thrown) {
                if (abandon(id, "The caller failed")) {
                    Outcomes.fail(call.caller(), thrown);
                }
            }
        }
        return true;
    }

    /** The alarm rings at the old time, and is then set again. */
    private static Open renew(Open call) {
        Watched watched = call.watched();
        if (watched == null) {
            return call;
        }
        long now = Alarm.now();
        long expiresAt = now + Math.min(Deadline.nanos(call.timeout()), watched.expiresBy() - now);
        Watched reported = new Watched(watched.listener(), watched.expiresBy(), true);
        return new Open(call.method(), call.timeout(), call.madeAt(), expiresAt, reported, call.caller());
    }

    /** A response may well cross its call's cancellation, but one to no call at all is worth a warning. */
    void warnOfUnmatched(JsonNode message) {
        boolean isResponse = Envelopes.hasVersion(message);
        if (isResponse && Envelopes.key(message.get("id")) instanceof Long id && id > 0 && id <= lastId.get()) {
            return;
        }
        JsonNode error = message.get("error");
        skipped.object(
                message,
                "Skipped a response " + (isResponse ? "to no request" : "without \"jsonrpc\":\"2.0\"") + ": "
                        + Envelopes.describe(message)
                        + (error == null
                                ? ""
                                : ": " + SafeText.quote(error.path("message").asString(""))));
    }

    /** A server ends a subscription by cancelling the request that opened it. */
    void cancelledByOtherSide(@Nullable JsonNode requestId) {
        if (Envelopes.key(requestId) instanceof Long id) {
            Open call = open.get(id);
            if (call != null && call.method().equals(Envelopes.LISTEN)) {
                fail(id, new TransportException("The server cancelled the subscription"));
            }
        }
    }

    void failAll(Throwable cause) {
        inputEndedBy = cause;
        alarm.stop();
        open.keySet().forEach(id -> fail(id, cause));
    }

    private void fail(long id, Throwable cause) {
        Open call = open.remove(id);
        if (call != null) {
            Outcomes.fail(call.caller(), cause);
        }
    }

    private void expire() {
        long now = Alarm.now();
        open.forEach((id, call) -> {
            if (call.expiresAt() - now > 0) {
                alarm.ringBy(call.expiresAt());
            } else if (abandon(id, "The request timed out")) {
                Outcomes.fail(
                        call.caller(), new TimeoutException(describeTimeout(call) + skipped.explain(call.madeAt())));
            }
        });
    }

    private String describeTimeout(Open call) {
        String start = "No response to " + call.method() + " within ";
        Watched watched = call.watched();
        if (watched == null || !watched.reported() || call.timeout().compareTo(maxTotalTimeout) >= 0) {
            return start + call.timeout().toMillis() + " ms";
        }
        return call.expiresAt() == watched.expiresBy()
                ? start + maxTotalTimeout.toMillis() + " ms (maxTotalTimeout), though it reported progress"
                : start + call.timeout().toMillis() + " ms of its last progress";
    }

    private boolean abandon(long id, String reason) {
        Open call = open.remove(id);
        if (call != null && !call.method().equals(Envelopes.INITIALIZE)) {
            JsonNode params = NODES.objectNode().put("requestId", id).put("reason", reason);
            transport
                    .send(Envelopes.call(null, Envelopes.CANCELLED, params))
                    .subscribe(null, e -> log.debug("Could not send the cancellation of request {}", id, e));
        }
        return call != null;
    }

    private static JsonRpcException toException(JsonNode error) {
        JsonNode code = error.path("code");
        JsonNode message = error.path("message");
        return new JsonRpcException(
                code.isInt() ? code.intValue() : JsonRpcException.INTERNAL_ERROR,
                message.isString() ? message.stringValue() : error.asString("The error has no message"),
                error.get("data"));
    }
}
