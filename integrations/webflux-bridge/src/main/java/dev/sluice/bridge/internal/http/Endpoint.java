package dev.sluice.bridge.internal.http;

import dev.sluice.bridge.BridgeStatus;
import dev.sluice.bridge.Isolation;
import dev.sluice.bridge.internal.children.ChildFactory;
import dev.sluice.bridge.internal.children.Children;
import dev.sluice.bridge.internal.children.Message;
import dev.sluice.bridge.internal.limits.Counters;
import dev.sluice.bridge.internal.limits.Facilities;
import dev.sluice.bridge.internal.limits.Options;
import dev.sluice.bridge.internal.protocol.Refusal;
import dev.sluice.bridge.internal.protocol.Refusal.Reason;
import dev.sluice.bridge.internal.sessions.Sessions;
import dev.sluice.bridge.internal.sharing.SharedServers;
import dev.sluice.bridge.internal.sharing.User;
import java.nio.ByteBuffer;
import java.security.Principal;
import org.springframework.web.reactive.function.server.ServerRequest;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;

/** Checks each HTTP request and hands it to its era. An endpoint is used once; a restarted bridge makes a new one. */
public final class Endpoint {

    private final Facilities facilities;
    private final Options options;
    private final Responses responses;
    private final Exchanges exchanges;
    private final Interception interception;
    private final Children children;
    private final SharedServers sharedServers;
    private final Sessions sessions;
    private final SessionRequests sessionRequests;
    private final StatelessRequests statelessRequests;
    private final Mono<Void> close = Mono.defer(this::drain).cache();

    public Endpoint(ChildFactory factory, Options options, Counters counters) {
        this.facilities = new Facilities(options, counters);
        this.options = options;
        this.responses = new Responses(facilities);
        this.exchanges = new Exchanges(facilities, responses);
        this.interception = new Interception(options.interceptors());
        this.children = new Children(factory, facilities);
        this.sharedServers = new SharedServers(children, facilities);
        this.sessions = new Sessions(children, sharedServers, facilities);
        this.sessionRequests = new SessionRequests(sessions, exchanges, interception);
        this.statelessRequests = new StatelessRequests(sharedServers, exchanges, interception);
        children.launchSpares();
    }

    public Mono<ServerResponse> handle(ServerRequest request) {
        return request.principal()
                .cast(Principal.class)
                .singleOptional()
                .flatMap(principal -> Mono.deferContextual(context -> {
                    User user = new User(principal);
                    return dispatch(request, user, interception.contextFor(context, request, user));
                }))
                .onErrorResume(Refusal.class, refusal -> responses.refuse(refusal, MissingNode.getInstance()));
    }

    public boolean isClosing() {
        return exchanges.isStopping();
    }

    /** The close runs once, and a cancel does not stop it. */
    public Mono<Void> close() {
        return close;
    }

    public Mono<Void> restartChildren() {
        return sharedServers
                .restartAround(Mono.defer(children::closeAll))
                .doOnSuccess(restarted -> children.launchSpares());
    }

    public BridgeStatus status() {
        Counters counters = facilities.counters();
        return new BridgeStatus(
                children.status(),
                sessions.status(),
                children.lastLaunchFailed(),
                facilities.budget().used(),
                counters.restarts(),
                counters.skippedLines(),
                counters.refusals());
    }

    private Mono<Void> drain() {
        exchanges.beginStop();
        return children.drain().doOnSuccess(gone -> {
            exchanges.refuseAll();
            sessions.closeAll();
            facilities.timers().stop();
        });
    }

    private Mono<ServerResponse> dispatch(ServerRequest request, User user, Context context) {
        HttpChecks.requireAllowedAddress(request, options);
        if (options.isolation() == Isolation.PRINCIPAL && user.name().isEmpty()) {
            throw new Refusal(Reason.NO_PRINCIPAL, "Each user has a server of their own here, so sign in (isolation)");
        }
        facilities.timers().start();
        return switch (request.method().name()) {
            case "POST" -> {
                HttpChecks.requireJsonBody(request);
                Incoming incoming = new Incoming(request, user, context, HttpChecks.requireAcceptsJson(request));
                yield RequestBody.read(request, facilities).flatMap(body -> post(incoming, body));
            }
            case "GET" -> {
                HttpChecks.requireAcceptsEvents(request);
                yield sessionRequests.get(new Incoming(request, user, context, true));
            }
            case "DELETE" -> sessionRequests.delete(new Incoming(request, user, context, false));
            default -> throw new Refusal(Reason.BAD_REQUEST, 405, "An MCP endpoint takes POST, GET and DELETE");
        };
    }

    /** An {@code Error} is caught too. Reactor would rethrow it, and the client would get no answer. */
    private Mono<ServerResponse> post(Incoming incoming, ByteBuffer body) {
        Message message = null;
        try {
            message = ClientMessages.parse(body, facilities.budget());
            ClientMessages.requireValid(message);
            return StatelessRequests.claims(incoming, message)
                    ? statelessRequests.post(incoming, message)
                    : sessionRequests.post(incoming, message);
        } catch (RuntimeException | Error e) {
            JsonNode id = MissingNode.getInstance();
            if (message != null) {
                id = ClientMessages.idForAnswer(message);
                message.release();
            }
            return responses.refuse(responses.toRefusal(e), id);
        }
    }
}
