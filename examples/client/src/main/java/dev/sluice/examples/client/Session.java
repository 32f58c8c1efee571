package dev.sluice.examples.client;

import dev.sluice.transport.JsonLines;
import dev.sluice.transport.JsonRpcException;
import dev.sluice.transport.JsonRpcPeer;
import java.util.HashSet;
import java.util.Set;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** The little of MCP that this client needs, for a server of either protocol era. */
record Session(JsonRpcPeer peer, boolean stateless) {

    private static final JsonNodeFactory JSON = JsonNodeFactory.instance;

    /** Tries {@code initialize} first, because some older servers exit when asked {@code server/discover}. */
    static Mono<Session> open(JsonRpcPeer peer) {
        ObjectNode hello =
                JSON.objectNode().put("protocolVersion", "2025-11-25").set("clientInfo", clientInfo());
        hello.putObject("capabilities");
        Session stateless = new Session(peer, true);
        return peer.request("initialize", hello)
                .then(peer.sendNotification("notifications/initialized", null))
                .thenReturn(new Session(peer, false))
                .onErrorResume(
                        JsonRpcException.class,
                        refusal -> stateless
                                .request("server/discover", JSON.objectNode())
                                .onErrorMap(JsonRpcException.class, alsoRefused -> refusal)
                                .thenReturn(stateless));
    }

    Flux<String> toolNames() {
        // Some servers send the same cursor on every page, which would never end.
        Set<JsonNode> cursors = new HashSet<>();
        return request("tools/list", JSON.objectNode())
                .expand(page -> page.hasNonNull("nextCursor") && cursors.add(page.get("nextCursor"))
                        ? request("tools/list", JSON.objectNode().set("cursor", page.get("nextCursor")))
                        : Mono.empty())
                .concatMapIterable(page -> page.path("tools"))
                .map(tool -> tool.path("name").asString(""))
                .distinct();
    }

    Flux<String> call(String tool, JsonNode arguments) {
        return request("tools/call", JSON.objectNode().put("name", tool).set("arguments", arguments))
                .flatMapMany(result -> {
                    if (!result.has("content")) {
                        return Flux.error(new IllegalStateException("The tool's result has no content"));
                    }
                    Flux<String> texts = Flux.fromIterable(result.get("content"))
                            .map(item -> item.has("text") ? item.get("text").asString("") : item.toString());
                    return result.path("isError").asBoolean(false) ? failWith(texts) : texts;
                });
    }

    private static Mono<String> failWith(Flux<String> texts) {
        return texts.collectList()
                .flatMap(all -> Mono.error(
                        new IllegalStateException("The tool failed: " + JsonLines.quote(String.join(" ", all)))));
    }

    private Mono<JsonNode> request(String method, ObjectNode params) {
        if (stateless) {
            params.putObject("_meta")
                    .put("io.modelcontextprotocol/protocolVersion", "2026-07-28")
                    .set("io.modelcontextprotocol/clientInfo", clientInfo())
                    .putObject("io.modelcontextprotocol/clientCapabilities");
        }
        return peer.request(method, params);
    }

    private static ObjectNode clientInfo() {
        return JSON.objectNode().put("name", "sluice-client").put("version", "0.1.0");
    }
}
