package dev.sluice.transport.internal.rpc;

import dev.sluice.transport.JsonRpcException;
import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.JsonRpcPeer.Call;
import dev.sluice.transport.JsonRpcPeer.Progress;
import dev.sluice.transport.Transport;
import dev.sluice.transport.TransportAlreadyClosedException;
import dev.sluice.transport.internal.codec.Envelopes;
import dev.sluice.transport.internal.concurrent.Outcomes;
import dev.sluice.transport.internal.lifecycle.Owner;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Subscription;
import org.slf4j.Logger;
import reactor.core.publisher.BaseSubscriber;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;

/** A peer's subscriber: sorts each inbound message into a response, a request, a notification or a bad envelope. */
public final class Dispatcher extends BaseSubscriber<JsonNode> {

    /** A running handler's id and method are kept, so this and {@code maxInFlight} bound them in bytes. */
    private static final int MAX_NAME_CHARS = 4096;

    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;

    private final JsonRpcPeer peer;
    private final Transport transport;
    private final Owner owner;
    private final Routes.Handler requestHandler;
    private final Routes.Handler notificationHandler;
    private final Logger log;
    private final SkippedInput skipped;
    private final OpenCalls calls;
    private final Caller caller;
    private final RunningHandlers handlers;
    private final ReadPause pause;
    private final AtomicBoolean attached = new AtomicBoolean();

    /** The thread that is dispatching a message right now. */
    private volatile @Nullable Thread reader;

    private volatile @Nullable Throwable fault;

    /** In MCP the client makes the first request. Null until either side has made one. */
    private @Nullable Boolean client;

    public Dispatcher(JsonRpcPeer peer, Transport transport, Routes routes, PeerOptions options) {
        this.peer = peer;
        this.transport = transport;
        this.owner = new Owner(transport);
        HandlerChain chain = new HandlerChain(routes, owner, options);
        this.requestHandler = chain::handleRequest;
        this.notificationHandler = chain::handleNotification;
        this.log = options.logger();
        this.pause = new ReadPause(this::mustWait, () -> request(1));
        this.skipped = new SkippedInput(owner, log);
        this.calls = new OpenCalls(transport, options, skipped, pause::callOpened);
        this.caller = new Caller(calls, options.interceptor());
        this.handlers = new RunningHandlers(transport, owner, options.maxInFlight(), log, pause::handlerEnded);
    }

    /** Begins to read and starts the transport. Handlers get the context of the first subscriber. */
    public Mono<Void> start() {
        return Mono.deferContextual(context -> {
            if (!attached.getAndSet(true)) {
                handlers.runIn(owner.contextForHandlers(context));
                transport.onDrain(handlers.drained());
                transport.errors().subscribe(skipped::fault);
                transport.inbound().contextWrite(context).subscribe(this);
            }
            return owner.start();
        });
    }

    public Mono<JsonNode> request(
            String method, @Nullable JsonNode params, Duration timeout, @Nullable Consumer<? super Progress> listener) {
        return notOnReader(caller.request(Objects.requireNonNull(method, "method"), params, timeout, listener));
    }

    /** Once this is subscribed the close goes ahead, even if the subscriber cancels. */
    public Mono<Void> closeAfterCalls(Duration limit) {
        return notOnReader(Mono.defer(() -> {
            Mono<Void> waited =
                    caller.awaitIdle().timeout(limit).onErrorComplete().cache();
            waited.then(transport.close()).subscribe();
            return owner.isBlockedOnFromInside() ? waited : waited.then(transport.close());
        }));
    }

    /** Makes a wait for a response refuse {@code block()} on the reader. */
    public <T> Mono<T> notOnReader(Mono<T> wait) {
        return new RequestMono<>(wait, () -> Thread.currentThread() == reader);
    }

    /** Fails with the fault that has closed the transport, if one has. */
    public Mono<Void> outcome() {
        return Mono.justOrEmpty(fault)
                .switchIfEmpty(Mono.justOrEmpty(owner.fault()))
                .flatMap(Mono::error);
    }

    private boolean mustWait() {
        return handlers.areFull() && calls.isEmpty();
    }

    @Override
    protected void hookOnSubscribe(Subscription subscription) {
        request(1);
    }

    @Override
    protected void hookOnNext(JsonNode message) {
        reader = Thread.currentThread();
        try {
            dispatch(message);
        } catch (RuntimeException | AssertionError thrown) {
            // Left to the base class, it would cancel the input of a transport that stays open.
            Outcomes.contain(() -> log.error("Could not handle {}", Envelopes.describe(message), thrown));
        } finally {
            reader = null;
        }
        pause.messageDone();
    }

    @Override
    protected void hookOnComplete() {
        inputEnded(new TransportAlreadyClosedException(null));
    }

    @Override
    protected void hookOnError(Throwable cause) {
        fault = cause;
        inputEnded(cause);
    }

    private void inputEnded(Throwable cause) {
        calls.failAll(cause);
        Outcomes.contain(skipped::inputEnded);
        handlers.inputEnded();
    }

    private void dispatch(JsonNode message) {
        JsonNode id = message.get("id");
        JsonNode method = message.get("method");
        if (client == null && (calls.anyWasMade() || (id != null && method != null))) {
            client = calls.anyWasMade();
        }
        boolean hasVersion = Envelopes.hasVersion(message);
        if (hasVersion && Envelopes.isAbsent(method) && calls.answer(message)) {
            return;
        }
        if (Envelopes.isAbsent(method) && (message.has("result") || message.has("error"))) {
            // Never answered, since two sides that answer each other's errors would go on without end.
            calls.warnOfUnmatched(message);
            return;
        }
        JsonNode params = message.get("params");
        String problem = hasVersion ? problemWith(id, method, params) : "\"jsonrpc\" must be \"2.0\"";
        if (problem != null || method == null) {
            reject(message, Envelopes.key(id) == null ? null : id, "Invalid request: " + problem);
        } else {
            run(id, method.stringValue(), params == null || params.isNull() ? NODES.objectNode() : params);
        }
    }

    private void run(@Nullable JsonNode id, String method, JsonNode params) {
        if (id != null) {
            handlers.runRequest(new Call(id, method, params, peer), requestHandler);
            return;
        }
        if (method.equals(ProgressReports.METHOD) && calls.progress(params)) {
            return;
        }
        if (method.equals(Envelopes.CANCELLED) && !handlers.cancel(params.get("requestId"))) {
            calls.cancelledByOtherSide(params.get("requestId"));
        }
        handlers.runNotification(new Call(NODES.missingNode(), method, params, peer), notificationHandler);
    }

    private static @Nullable String problemWith(
            @Nullable JsonNode id, @Nullable JsonNode method, @Nullable JsonNode params) {
        if (method == null || !method.isString()) {
            return "\"method\" must be a string";
        }
        if (id != null && Envelopes.key(id) == null) {
            return "\"id\" must be a string or a number";
        }
        if (isTooLong(id) || isTooLong(method)) {
            return "\"id\" and \"method\" may have at most " + MAX_NAME_CHARS + " characters";
        }
        if (params != null && !params.isNull() && !params.isContainer()) {
            return "\"params\" must be an object or an array";
        }
        return null;
    }

    private static boolean isTooLong(@Nullable JsonNode name) {
        return name != null && name.isString() && name.stringValue().length() > MAX_NAME_CHARS;
    }

    private void reject(JsonNode message, @Nullable JsonNode id, String problem) {
        if (Boolean.TRUE.equals(client) && !message.has("jsonrpc")) {
            // Most likely a server's JSON log line. An answer could be logged in turn, and so on without end.
            skipped.object(message, "Skipped a JSON object that is not a JSON-RPC message");
        } else {
            handlers.answer(Envelopes.error(id, JsonRpcException.INVALID_REQUEST, problem, null));
        }
    }
}
