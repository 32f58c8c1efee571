package dev.sluice.bridge;

import dev.sluice.transport.Transport;
import java.security.Principal;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.springframework.util.StringUtils;
import org.springframework.web.reactive.function.server.ServerRequest;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

/** Streamable HTTP as the revisions up to 2025-11-25 have it: {@code initialize} opens a session, which has a child. */
final class Sessions {

    private static final int ID_BYTES = 24;

    private final Function<Optional<Principal>, ? extends Transport> factory;
    private final Children children;
    private final Options options;
    private final Map<String, Session> byId = new ConcurrentHashMap<>();
    private final SecureRandom random = new SecureRandom();
    private final AtomicLong opened = new AtomicLong();

    Sessions(Function<Optional<Principal>, ? extends Transport> factory, Children children, Options options) {
        this.factory = factory;
        this.children = children;
        this.options = options;
    }

    Mono<ServerResponse> post(ServerRequest request, ClientMessage message) {
        HttpChecks.requireKnownVersion(request);
        JsonNode json = message.requireFitsALine();
        if (message.isInitialize() && request.headers().firstHeader(Mcp.SESSION_HEADER) == null) {
            return principalOf(request).flatMap(principal -> open(principal, json));
        }
        return find(request)
                .flatMap(session -> message.isRequest()
                        ? session.request(json).toResponse(first -> ServerResponse.ok())
                        : session.tell(json).then(ServerResponse.accepted().build()));
    }

    Mono<ServerResponse> get(ServerRequest request) {
        HttpChecks.requireKnownVersion(request);
        return find(request).flatMap(session -> session.listen().toResponse(first -> ServerResponse.ok()));
    }

    /** Answers when the child is gone, so that its slot is free for the client's next session. */
    Mono<ServerResponse> delete(ServerRequest request) {
        HttpChecks.requireKnownVersion(request);
        return find(request)
                .doOnNext(Session::close)
                .flatMap(Session::onClose)
                .then(ServerResponse.ok().build());
    }

    private Mono<ServerResponse> open(Optional<Principal> principal, JsonNode initialize) {
        Mono<Session> launched = children.launch(() -> create(principal));
        AtomicBoolean claimed = new AtomicBoolean();
        return launched.doOnCancel(() -> {
                    if (!claimed.getAndSet(true)) {
                        launched.onErrorComplete().subscribe(Session::close);
                    }
                })
                .filter(session -> !claimed.getAndSet(true))
                .flatMap(session -> initialize(session, initialize));
    }

    private Mono<ServerResponse> initialize(Session session, JsonNode request) {
        byId.put(session.id(), session);
        session.onClose().doOnTerminate(() -> byId.remove(session.id())).subscribe();
        // Not in a step of its own, which a cancel could skip: only a reply that is subscribed sees its client go.
        Reply reply;
        try {
            reply = session.request(request);
        } catch (Refusal ended) {
            throw children.isClosing() ? Refusal.stopping() : new Refusal(502, Child.EXITED);
        }
        return reply.toResponse(first -> first.has("error")
                ? ServerResponse.ok()
                : ServerResponse.ok().header(Mcp.SESSION_HEADER, session.id()));
    }

    /** Blocks: both the factory and the random source may. The id is a secret, so the log gets a number instead. */
    private Session create(Optional<Principal> principal) {
        byte[] bytes = new byte[ID_BYTES];
        random.nextBytes(bytes);
        String id = Base64.getUrlEncoder().encodeToString(bytes);
        String name = "child of session " + opened.incrementAndGet();
        return new Session(factory.apply(principal), id, identity(principal), name, options);
    }

    private Mono<Session> find(ServerRequest request) {
        String id = request.headers().firstHeader(Mcp.SESSION_HEADER);
        if (id == null) {
            throw Mcp.STATELESS_VERSION.equals(request.headers().firstHeader(Mcp.VERSION_HEADER))
                    ? new Refusal(405, "Revision " + Mcp.STATELESS_VERSION + " has POST only")
                    : new Refusal(400, "The Mcp-Session-Id header is missing. Send initialize first, which gives one");
        }
        return principalOf(request).map(principal -> {
            Session session = byId.get(id);
            if (session == null || !session.belongsTo(identity(principal)) || session.hasEnded()) {
                throw Refusal.noSuchSession();
            }
            return session;
        });
    }

    private static Mono<Optional<Principal>> principalOf(ServerRequest request) {
        return request.principal().cast(Principal.class).singleOptional();
    }

    /** The name, since a refreshed token gives a new principal for the same user. The nameless are not all one user. */
    private static Object identity(Optional<Principal> principal) {
        return principal.map(known -> StringUtils.hasLength(known.getName()) ? known.getName() : known);
    }
}
