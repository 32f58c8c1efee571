package dev.sluice.transport.stdio.client.internal.supervision;

import dev.sluice.transport.Transport;
import dev.sluice.transport.internal.codec.Envelopes;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** The supervisor's own requests to one child. The caller never sees them, nor their responses. */
final class OwnRequests {

    private static final String KEY_PREFIX = "io.modelcontextprotocol/";

    private final Transport transport;
    private final Map<Object, Sinks.One<JsonNode>> open = new ConcurrentHashMap<>();
    private final AtomicLong lastId = new AtomicLong();

    /** The {@code _meta} with which the caller speaks a revision that has no handshake, if it does. */
    private volatile @Nullable JsonNode callersMeta;

    OwnRequests(Transport transport) {
        this.transport = transport;
    }

    /** Sends a copy of the request under a new id, and gives the whole response. */
    Mono<JsonNode> ask(JsonNode request) {
        String id = "sluice:own:" + lastId.incrementAndGet();
        Sinks.One<JsonNode> response = Sinks.one();
        open.put(id, response);
        return transport.send(((ObjectNode) request).deepCopy().put("id", id)).then(response.asMono());
    }

    /** Returns false if the response is to none of these requests. */
    boolean take(JsonNode response) {
        Object key = Envelopes.key(response.get("id"));
        Sinks.One<JsonNode> waiting = key == null ? null : open.remove(key);
        if (waiting != null) {
            waiting.tryEmitValue(response);
        }
        return waiting != null;
    }

    void callerSent(JsonNode request) {
        JsonNode meta = request.path("params").path("_meta");
        if (callersMeta == null && meta.has(KEY_PREFIX + "protocolVersion")) {
            callersMeta = ((ObjectNode) meta)
                    .deepCopy()
                    .retain(
                            KEY_PREFIX + "protocolVersion",
                            KEY_PREFIX + "clientInfo",
                            KEY_PREFIX + "clientCapabilities");
        }
    }

    /** Revision 2026-07-28 has no {@code ping}. */
    void probe(boolean hadHandshake) {
        JsonNode meta = hadHandshake ? null : callersMeta;
        JsonNode probe = meta == null
                ? Envelopes.call(null, "ping", null)
                : Envelopes.call(
                        null,
                        "server/discover",
                        JsonNodeFactory.instance.objectNode().set("_meta", meta));
        ask(probe).onErrorComplete().subscribe();
    }
}
