package dev.sluice.bridge;

import dev.sluice.transport.stdio.client.SupervisableTransport;
import java.security.Principal;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import org.springframework.http.MediaType;
import org.springframework.web.reactive.function.server.ServerRequest;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.core.publisher.Mono;
import tools.jackson.databind.node.MissingNode;

/** Checks each HTTP request and hands it to its era. An endpoint is used once; a restarted bridge makes a new one. */
final class Endpoint {

    private static final List<MediaType> POST_TYPES = List.of(MediaType.APPLICATION_JSON, MediaType.TEXT_EVENT_STREAM);
    private static final List<MediaType> GET_TYPES = List.of(MediaType.TEXT_EVENT_STREAM);

    private final Options options;
    private final Children children;
    private final Sessions sessions;
    private final Stateless stateless;

    Endpoint(Function<Optional<Principal>, ? extends SupervisableTransport> factory, Options options) {
        Function<Optional<Principal>, SupervisableTransport> checked =
                principal -> Objects.requireNonNull(factory.apply(principal), "The transport factory returned null");
        this.options = options;
        this.children = new Children(options);
        this.sessions = new Sessions(checked, children, options);
        this.stateless = new Stateless(() -> checked.apply(Optional.empty()), children, options);
    }

    Mono<ServerResponse> handle(ServerRequest request) {
        return Mono.defer(() -> dispatch(request))
                .onErrorResume(Refusal.class, refusal -> refusal.toResponse(MissingNode.getInstance()));
    }

    boolean isClosing() {
        return children.isClosing();
    }

    Mono<Void> close() {
        return children.close();
    }

    private Mono<ServerResponse> dispatch(ServerRequest request) {
        HttpChecks.requireAllowedAddress(request, options);
        return switch (request.method().name()) {
            case "POST" -> {
                HttpChecks.requireJsonBody(request);
                HttpChecks.requireAccepted(request, POST_TYPES);
                yield ClientMessage.read(request, options.maxBodyBytes()).flatMap(message -> post(request, message));
            }
            case "GET" -> {
                HttpChecks.requireAccepted(request, GET_TYPES);
                yield sessions.get(request);
            }
            case "DELETE" -> sessions.delete(request);
            default -> throw new Refusal(405, "An MCP endpoint takes POST, GET and DELETE");
        };
    }

    private Mono<ServerResponse> post(ServerRequest request, ClientMessage message) {
        return Mono.defer(() -> {
                    message.requireValid();
                    return Stateless.claims(request, message)
                            ? stateless.post(request, message)
                            : sessions.post(request, message);
                })
                .onErrorResume(Refusal.class, refusal -> refusal.toResponse(message.requestId()));
    }
}
