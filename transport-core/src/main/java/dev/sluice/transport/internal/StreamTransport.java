package dev.sluice.transport.internal;

import dev.sluice.transport.JsonLines;
import dev.sluice.transport.JsonRpcException;
import dev.sluice.transport.MalformedLineException;
import dev.sluice.transport.Transport;
import dev.sluice.transport.TransportAlreadyClosedException;
import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.Batch.Line;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import tools.jackson.databind.JsonNode;

/** Joins a {@link ReadLoop}, a {@link WriteLoop} and a {@link Lifecycle} into a transport over an {@link Endpoint}. */
public final class StreamTransport implements Steps {

    /** How long a close waits for something that takes no time unless it is stuck. */
    private static final long BRIEFLY_MILLIS = 250;

    private final Role role;
    private final Options options;
    private final Logger log;
    private final Threads threads;
    private final Endpoint endpoint;
    private final Inbound<ByteBuffer> inbound;
    private final Outbound outbound;
    private final WriteLoop writer;
    private final Lifecycle lifecycle;

    private volatile @Nullable ReadLoop reader;
    private volatile @Nullable TransportException readFault;
    private volatile boolean writingFailed;

    public StreamTransport(Transport owner, Role role, Options options, Threads threads, Endpoint endpoint) {
        this.role = role;
        this.options = options;
        this.log = options.logger();
        this.threads = threads;
        this.endpoint = endpoint;
        this.inbound = new Inbound<>(threads, this::parse);
        this.outbound = new Outbound(options.maxPendingBytes());
        this.writer = new WriteLoop(outbound, threads, role, options.maxPendingBytes(), this::writeFailed);
        this.lifecycle = new Lifecycle(owner, role, options, threads, this);
    }

    public Lifecycle lifecycle() {
        return lifecycle;
    }

    public Flux<JsonNode> inbound() {
        return inbound;
    }

    public Mono<Void> send(JsonNode envelope) {
        Objects.requireNonNull(envelope, "envelope");
        return Mono.create(send -> enqueue(envelope, send));
    }

    private void enqueue(JsonNode envelope, MonoSink<Void> send) {
        boolean first;
        try {
            lifecycle.checkCanSend();
            first = outbound.add(new Line(JsonLines.encode(envelope), send));
        } catch (TransportException refusal) {
            lifecycle.refuse(send, refusal);
            return;
        }
        writer.lineQueued(first);
    }

    private @Nullable JsonNode parse(ByteBuffer line) {
        try {
            return JsonLines.decode(line);
        } catch (MalformedLineException junk) {
            lifecycle.report(junk);
            if (role == Role.SERVER) {
                log.warn("Answered with error {}. {}", junk.code(), junk.getMessage());
                String title = junk.code() == JsonRpcException.PARSE_ERROR ? "Parse error. " : "Invalid request. ";
                send(Envelopes.error(null, junk.code(), title + junk.getMessage(), null))
                        .onErrorComplete()
                        .subscribe();
            } else {
                log.warn("Skipped a line. {}", junk.getMessage());
            }
            return null;
        }
    }

    private void inputEnded(@Nullable Throwable failure) {
        if (failure == null) {
            lifecycle.beginClose(endpoint.faultAtEndOfInput());
            return;
        }
        TransportException fault = Lifecycle.asFault("Reading failed", failure);
        if (!lifecycle.beginClose(fault)) {
            readFault = fault;
            lifecycle.report(fault);
        }
    }

    private void writeFailed(Throwable failure) {
        writingFailed = true;
        TransportException fault = Lifecycle.asFault("Writing failed", failure);
        boolean beganClose = lifecycle.beginClose(fault);
        if (endpoint.hangsUp() && lifecycle.fault() != null) {
            // A broken pipe says little. These sends fail in hangUp, when it is known why the other side has gone.
            return;
        }
        if (beganClose) {
            fail(outbound.abort(fault), fault);
            return;
        }
        lifecycle.report(fault);
        List<Line> lost = outbound.abort(failure);
        if (log.isDebugEnabled()) {
            lost.forEach(line -> log.debug("A write failed during the close: {}", describe(line), failure));
        }
        fail(lost, new TransportAlreadyClosedException(failure));
    }

    @Override
    public Mono<Void> open() {
        return endpoint.open(lifecycle)
                .doOnNext(streams -> {
                    writer.start(streams.out());
                    reader = new ReadLoop(
                            streams.in(), options.maxLineBytes(), inbound, writer, threads, this::inputEnded);
                })
                .then();
    }

    @Override
    public @Nullable TransportException hangUp(@Nullable TransportException fault) {
        if (reader == null) {
            failWaitingSends(fault);
            return fault;
        }
        if (!endpoint.hangsUp()) {
            return fault;
        }
        TransportException cause = endpoint.hangUp(fault, outbound);
        if (cause == null) {
            // A write that was stuck is about to fail with the stream's own error.
            outbound.flush(Deadline.afterMillis(BRIEFLY_MILLIS));
        } else {
            // The other side may have read a line, answered it and gone before the writer has noted its success.
            Deadline.afterMillis(BRIEFLY_MILLIS).poll(() -> writingFailed || outbound.pendingBytes() == 0);
        }
        failWaitingSends(cause);
        return cause;
    }

    @Override
    public void endInput(@Nullable TransportException cause, Deadline deadline) {
        ReadLoop running = reader;
        try {
            if (running != null) {
                endpoint.endInput(running, deadline);
            }
        } finally {
            lifecycle.explainFault(cause == null ? readFault : cause);
            inbound.end(lifecycle.fault(), deadline);
        }
        if (running != null) {
            endpoint.afterInput(running);
        }
    }

    @Override
    public void flush(Deadline deadline) {
        outbound.flush(deadline);
    }

    @Override
    public int release() {
        // Sends that slipped in after the flush get the same chance as those before it, unless time is up anyway.
        outbound.seal(lifecycle.fault());
        outbound.flush(Deadline.afterMillis(BRIEFLY_MILLIS));
        int failed = failWaitingSends(null);
        writer.stop();
        ReadLoop running = reader;
        if (running != null) {
            running.interruptRead();
        }
        List<Thread> closing = endpoint.resources().stream()
                .map(resource -> threads.start("release", () -> close(resource)))
                .toList();
        closing.forEach(Deadline.afterMillis(BRIEFLY_MILLIS)::join);
        return failed;
    }

    /** Fails them on another thread, so that a subscriber which blocks cannot stop the close. */
    private int failWaitingSends(@Nullable TransportException cause) {
        List<Line> lost = outbound.abort(cause);
        if (!lost.isEmpty()) {
            TransportException failure = cause == null ? new TransportAlreadyClosedException(lifecycle.fault()) : cause;
            Deadline.afterMillis(BRIEFLY_MILLIS).join(threads.start("writer", () -> fail(lost, failure)));
        }
        return lost.size();
    }

    private void close(AutoCloseable resource) {
        try {
            resource.close();
        } catch (Exception e) {
            log.debug("A stream failed as it was closed", e);
        }
    }

    private static void fail(List<Line> lines, TransportException failure) {
        lines.forEach(line -> Outcomes.fail(line.send(), failure));
    }

    private static String describe(Line line) {
        try {
            return Envelopes.describe(JsonLines.decode(line.bytes()));
        } catch (MalformedLineException pastTheDecodersLimits) {
            return "a message of " + line.bytes().remaining() + " bytes";
        }
    }
}
