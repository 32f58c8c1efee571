package dev.sluice.transport.stdio.client.internal.supervision;

import dev.sluice.transport.JsonRpc.Kind;
import dev.sluice.transport.TransportAlreadyClosedException;
import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.codec.Envelopes;
import dev.sluice.transport.internal.text.SafeText;
import dev.sluice.transport.stdio.client.SupervisableTransport;
import dev.sluice.transport.stdio.client.UnexpectedExit;
import dev.sluice.transport.stdio.client.UnexpectedExitException;
import dev.sluice.transport.stdio.client.internal.supervision.OwedRequests.Owed;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** One generation under a supervisor: a child's transport, with the book-keeping for what passes in each direction. */
final class Child {

    private static final String REPEAT_ID = "sluice:initialize";
    private static final String LISTEN = "subscriptions/listen";

    private final SupervisableTransport transport;
    private final long generation;
    private final Handshake handshake;
    private final Consumer<Child> onGone;
    private final OwedRequests owed = new OwedRequests();
    private final Sinks.One<JsonNode> repeatedResponse = Sinks.one();
    private final Mono<UnexpectedExit> exit;

    private volatile boolean repeating;

    /** {@code onGone} hears of an exit before any of its error responses or failed sends can reach the caller. */
    Child(SupervisableTransport transport, long generation, Handshake handshake, Consumer<Child> onGone) {
        this.transport = transport;
        this.generation = generation;
        this.handshake = handshake;
        this.onGone = onGone;
        this.exit = transport
                .onUnexpectedExit()
                .doOnNext(unused -> onGone.accept(this))
                .cache();
    }

    long generation() {
        return generation;
    }

    SupervisableTransport transport() {
        return transport;
    }

    /** Empty if the child was closed, or never ran. */
    Mono<UnexpectedExit> exit() {
        return exit;
    }

    /** The child's messages as the caller is to see them, and after an exit an error for each request it owed. */
    Flux<JsonNode> messages() {
        return transport
                .inbound()
                .mapNotNull(this::forCaller)
                .onErrorComplete()
                .concatWith(exit.flatMapIterable(owed::answerAll));
    }

    Mono<Void> send(JsonNode message) {
        return Mono.defer(() -> {
            Owed request = note(message);
            return transport.send(message).onErrorResume(failure -> failed(request, withoutClosed(failure)));
        });
    }

    /** Repeats the caller's handshake, if there was one, and fails if it does not go through. */
    Mono<Void> repeatHandshake() {
        JsonNode request = handshake.request();
        if (request == null) {
            return Mono.empty();
        }
        repeating = true;
        JsonNode confirmation = handshake.confirmation();
        Mono<JsonNode> gone = exit.flatMap(facts -> Mono.<JsonNode>error(new UnexpectedExitException(facts)))
                .switchIfEmpty(Mono.error(() -> new TransportAlreadyClosedException(null)));
        return transport
                .send(((ObjectNode) request).deepCopy().put("id", REPEAT_ID))
                .then(Mono.firstWithSignal(repeatedResponse.asMono(), gone))
                .flatMap(response -> Handshake.isSuccess(response)
                        ? Mono.justOrEmpty(confirmation).flatMap(transport::send)
                        : Mono.error(new TransportException("It refused the repeated initialize: "
                                + SafeText.quote(
                                        response.path("error").path("message").asString("")))));
    }

    private Mono<Void> failed(@Nullable Owed request, Throwable failure) {
        boolean exited = failure instanceof UnexpectedExitException;
        if (exited) {
            // A send can be refused just before the exit is signalled, and a retry must wait for the next child.
            onGone.accept(this);
        }
        if (request != null && !request.claim()) {
            return Mono.empty();
        }
        // A child that is ending may have got the line after all. Its response must find the request claimed.
        if (request != null && !exited && !(failure instanceof TransportAlreadyClosedException)) {
            owed.forget(request.id());
        }
        return Mono.error(failure);
    }

    private @Nullable Owed note(JsonNode message) {
        String method = Envelopes.method(message);
        if (method == null) {
            return null;
        }
        handshake.sent(method, message);
        if (method.equals(Envelopes.CANCELLED)) {
            owed.forget(message.path("params").get("requestId"));
        }
        JsonNode id = message.get("id");
        return id == null ? null : owed.add(id, method);
    }

    /** Gives the exit in place of "the transport is closed", since the supervisor stays open. */
    private static Throwable withoutClosed(Throwable failure) {
        return failure instanceof TransportAlreadyClosedException
                        && failure.getCause() instanceof UnexpectedExitException exit
                ? exit
                : failure;
    }

    private @Nullable JsonNode forCaller(JsonNode message) {
        JsonNode id = message.get("id");
        Kind kind = Envelopes.kindOf(message);
        if (kind == Kind.RESPONSE && id != null) {
            return responseForCaller(id, message);
        }
        if (id != null && (kind == Kind.REQUEST || Envelopes.hasVersion(message))) {
            ((ObjectNode) message).set("id", ChildIds.forCaller(generation, id));
        } else if (Envelopes.CANCELLED.equals(Envelopes.method(message))
                && message.get("params") instanceof ObjectNode params
                && params.has("requestId")) {
            cancellationForCaller(params);
        }
        return message;
    }

    private @Nullable JsonNode responseForCaller(JsonNode id, JsonNode response) {
        if (repeating && REPEAT_ID.equals(Envelopes.key(id))) {
            repeating = false;
            repeatedResponse.tryEmitValue(response);
            return null;
        }
        Owed request = owed.find(id);
        if (request == null) {
            return response;
        }
        boolean first = request.claim();
        owed.forget(id);
        if (!first) {
            return null;
        }
        handshake.answered(request.method(), response);
        return response;
    }

    /** A child cancels its own requests, but it ends a subscription by cancelling the caller's. */
    private void cancellationForCaller(ObjectNode params) {
        JsonNode id = params.get("requestId");
        Owed request = owed.find(id);
        if (request != null && request.method().equals(LISTEN)) {
            owed.forget(id);
        } else {
            params.set("requestId", ChildIds.forCaller(generation, id));
        }
    }
}
