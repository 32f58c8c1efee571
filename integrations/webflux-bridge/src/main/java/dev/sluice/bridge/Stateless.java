package dev.sluice.bridge;

import dev.sluice.transport.JsonLines;
import dev.sluice.transport.stdio.client.SupervisableTransport;
import dev.sluice.transport.stdio.client.SupervisedTransport;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.web.reactive.function.server.ServerRequest;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** Streamable HTTP as revision 2026-07-28 has it: no sessions, and one child for everybody, launched on demand. */
final class Stateless {

    private final Supplier<? extends SupervisableTransport> factory;
    private final Children children;
    private final Options options;
    private volatile @Nullable Probe probe;

    // Guarded by this.
    private @Nullable SharedChild child;
    private @Nullable Mono<SharedChild> launching;

    Stateless(Supplier<? extends SupervisableTransport> factory, Children children, Options options) {
        this.factory = factory;
        this.children = children;
        this.options = options;
        this.probe = options.sharedChild() ? null : Probe.OLDER;
    }

    /** Whether the message is for this side. It is the body that decides, so that headers cannot dodge their check. */
    static boolean claims(ServerRequest request, ClientMessage message) {
        JsonNode version = Mcp.meta(message.json()).path(Mcp.VERSION_KEY);
        if (!version.isMissingNode() && !Mcp.SESSION_VERSIONS.contains(Mcp.text(version))) {
            return true;
        }
        return Mcp.STATELESS_VERSION.equals(request.headers().firstHeader(Mcp.VERSION_HEADER))
                && request.headers().firstHeader(Mcp.SESSION_HEADER) == null
                && (!message.isInitialize() || !version.isMissingNode());
    }

    Mono<ServerResponse> post(ServerRequest request, ClientMessage message) {
        if (message.isRequest()) {
            // The era comes first: any error of this revision would keep a client from falling back.
            return child().flatMap(shared -> serve(shared, request, message));
        }
        if (message.method().isEmpty()) {
            throw new Refusal(400, "In revision " + Mcp.STATELESS_VERSION + " a client sends no responses");
        }
        // A notification could only name another client's request.
        return ServerResponse.accepted().build();
    }

    private Mono<ServerResponse> serve(SharedChild shared, ServerRequest request, ClientMessage message) {
        String version = requireMeta(message.json());
        MirroredHeaders headers = new MirroredHeaders(request.headers());
        headers.checkVersion(version);
        requireSupported(version);
        headers.checkMethodAndName(message.json());
        if (message.isInitialize()) {
            // A child of both eras would take it, and then be one client's session.
            String why = "Revision " + version + " has no initialize. To open a session, leave out its _meta";
            throw new Refusal(404, Mcp.METHOD_NOT_FOUND, why, null);
        }
        if (!message.method().equals(Mcp.CALL_TOOL)) {
            return forward(shared, message);
        }
        return shared.tools()
                .check(message.json().path("params"), headers)
                .then(Mono.defer(() -> forward(shared, message)));
    }

    private static Mono<ServerResponse> forward(SharedChild shared, ClientMessage message) {
        return shared.request(message).toResponse(first -> {
            int code = Mcp.errorCode(first);
            return ServerResponse.status(code == Mcp.METHOD_NOT_FOUND ? 404 : Mcp.isStatelessError(code) ? 400 : 200);
        });
    }

    /** Returns the version. */
    private static String requireMeta(JsonNode request) {
        JsonNode meta = Mcp.meta(request);
        if (!meta.path(Mcp.VERSION_KEY).isString()) {
            throw new Refusal(400, Mcp.INVALID_PARAMS, "params._meta needs the string " + Mcp.VERSION_KEY, null);
        }
        if (!meta.path(Mcp.CAPABILITIES_KEY).isObject()) {
            throw new Refusal(400, Mcp.INVALID_PARAMS, "params._meta needs the object " + Mcp.CAPABILITIES_KEY, null);
        }
        return meta.path(Mcp.VERSION_KEY).stringValue();
    }

    private void requireSupported(String version) {
        Probe found = probe;
        List<String> supported = found == null ? List.of() : found.versions();
        if (!version.equals(Mcp.STATELESS_VERSION) || !supported.contains(version)) {
            ObjectNode data = JsonNodeFactory.instance.objectNode().put("requested", version);
            supported.forEach(data.putArray("supported")::add);
            String why = "Unsupported protocol version " + JsonLines.quote(version);
            throw new Refusal(400, Mcp.UNSUPPORTED_VERSION, why, data);
        }
    }

    /** The running child. One that went idle, or that its supervisor gave up on, is replaced. */
    private synchronized Mono<SharedChild> child() {
        if (child != null && child.touch()) {
            return Mono.just(child);
        }
        if (launching == null) {
            if (Probe.OLDER.equals(probe)) {
                throw older();
            }
            launching = children.launch(this::create)
                    .flatMap(this::probeOnce)
                    .doOnSuccess(this::launched)
                    .doOnError(failure -> launched(null))
                    .cache();
        }
        return launching;
    }

    private synchronized void launched(@Nullable SharedChild result) {
        child = result;
        launching = null;
    }

    private SharedChild create() {
        return new SharedChild(
                SupervisedTransport.builder(factory)
                        .logger(options.logger())
                        .closeOnShutdown(false)
                        .build(),
                options);
    }

    /** An older child is closed with its supervisor, so its exit is never restarted. Its slot is free on return. */
    private Mono<SharedChild> probeOnce(SharedChild launched) {
        if (probe != null) {
            return Mono.just(launched);
        }
        return Probe.of(launched, options).flatMap(found -> {
            if (children.isClosing()) {
                return Mono.error(Refusal.stopping());
            }
            probe = found;
            if (found.stateless()) {
                return Mono.just(launched);
            }
            launched.close();
            return launched.onClose()
                    .doOnSuccess(closed -> options.logger()
                            .info("The MCP server did not take server/discover, so clients must use initialize"))
                    .then(Mono.error(older()));
        });
    }

    private static Refusal older() {
        return new Refusal(400, "This server needs a session: send initialize, with a revision up to 2025-11-25");
    }
}
