package dev.sluice.bridge.internal.http;

import dev.sluice.bridge.internal.children.Message;
import dev.sluice.bridge.internal.protocol.Mcp;
import dev.sluice.bridge.internal.protocol.Refusal;
import dev.sluice.bridge.internal.protocol.Refusal.Reason;
import dev.sluice.bridge.internal.sessions.Session;
import dev.sluice.bridge.internal.sessions.Sessions;
import dev.sluice.transport.JsonRpc;
import java.util.Optional;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.core.publisher.Mono;

/** Streamable HTTP as the revisions up to 2025-11-25 have it: {@code initialize} opens a session. */
final class SessionRequests {

    private final Sessions sessions;
    private final Exchanges exchanges;
    private final Interception interception;

    SessionRequests(Sessions sessions, Exchanges exchanges, Interception interception) {
        this.sessions = sessions;
        this.exchanges = exchanges;
        this.interception = interception;
    }

    /** Releases the message in the end, unless it throws a {@link Refusal}. */
    Mono<ServerResponse> post(Incoming incoming, Message message) {
        HttpChecks.requireKnownVersion(incoming.request());
        if (message.kind() != JsonRpc.Kind.REQUEST) {
            // These pass during a stop too, since a running call may be waiting for one.
            interception.requireNoDisguisedRequest(message);
            return require(incoming)
                    .tell(message)
                    .doFinally(signal -> message.release())
                    .then(ServerResponse.accepted().build());
        }
        exchanges.requireNotStopping();
        // A client that has been told 404 may send its old id along with the new initialize.
        boolean opens =
                message.method().equals(Mcp.INITIALIZE) && find(incoming).isEmpty();
        Session session = opens ? sessions.open(incoming.user()) : require(incoming);
        Exchange.Kind kind = opens ? Exchange.Kind.HANDSHAKE : Exchange.Kind.SESSION_CALL;
        return Exchange.inSession(kind, incoming, message, session, exchanges)
                .run(caller -> interception.call(session, message, caller, false));
    }

    Mono<ServerResponse> get(Incoming incoming) {
        HttpChecks.requireKnownVersion(incoming.request());
        Session session = require(incoming);
        exchanges.requireNotStopping();
        return Exchange.inSession(Exchange.Kind.SESSION_STREAM, incoming, null, session, exchanges)
                .run(caller -> Mono.never());
    }

    /** Answers when the session's own child is gone, so that its slot is free for the client's next session. */
    Mono<ServerResponse> delete(Incoming incoming) {
        HttpChecks.requireKnownVersion(incoming.request());
        Session session = require(incoming);
        session.close();
        return session.onClose().then(ServerResponse.ok().build());
    }

    private Optional<Session> find(Incoming incoming) {
        String id = incoming.header(Mcp.SESSION_HEADER);
        return id == null ? Optional.empty() : sessions.find(id, incoming.user());
    }

    private Session require(Incoming incoming) {
        return find(incoming).orElseThrow(() -> {
            if (incoming.header(Mcp.SESSION_HEADER) != null) {
                return Refusal.noSuchSession();
            }
            return Mcp.STATELESS_VERSION.equals(incoming.header(Mcp.VERSION_HEADER))
                    ? new Refusal(Reason.BAD_REQUEST, 405, "Revision " + Mcp.STATELESS_VERSION + " has POST only")
                    : Refusal.badRequest(
                            "The Mcp-Session-Id header is missing. Send initialize first, which gives one");
        });
    }
}
