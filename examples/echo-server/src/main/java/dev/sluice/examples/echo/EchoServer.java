package dev.sluice.examples.echo;

import dev.sluice.transport.JsonRpcException;
import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.JsonRpcPeer.Call;
import dev.sluice.transport.stdio.server.StdioServerTransport;
import java.util.List;
import java.util.function.Function;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** An MCP server for both protocol eras: with {@code initialize} up to 2025-11-25, and without from 2026-07-28. */
public final class EchoServer {

    private static final JsonNodeFactory JSON = JsonNodeFactory.instance;
    private static final String STATELESS_VERSION = "2026-07-28";
    private static final List<String> SESSION_VERSIONS =
            List.of("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05");
    private static final int UNSUPPORTED_VERSION = -32022;

    private EchoServer() {}

    public static void main(String[] args) {
        JsonRpcPeer peer = JsonRpcPeer.builder(StdioServerTransport.builder().build())
                .onRequest("initialize", EchoServer::initialize)
                .onRequest("ping", call -> Mono.empty())
                .onRequest("server/discover", call -> inEitherEra(call, params -> Mono.just(discover())))
                .onRequest("tools/list", call -> inEitherEra(call, params -> Mono.just(cacheable(Tools.list()))))
                .onRequest("tools/call", call -> inEitherEra(call, Tools::call))
                .build();
        // Returns when input has ended and every request is answered.
        peer.serve().block();
    }

    private static Mono<JsonNode> initialize(Call call) {
        String wanted = call.params().path("protocolVersion").asString("");
        ObjectNode result = JSON.objectNode();
        result.put("protocolVersion", SESSION_VERSIONS.contains(wanted) ? wanted : SESSION_VERSIONS.get(0));
        result.putObject("capabilities").putObject("tools");
        return Mono.just(result.set("serverInfo", serverInfo()));
    }

    private static ObjectNode discover() {
        ObjectNode result = JSON.objectNode();
        result.putArray("supportedVersions").add(STATELESS_VERSION);
        result.putObject("capabilities").putObject("tools");
        result.putObject("_meta").set("io.modelcontextprotocol/serverInfo", serverInfo());
        return cacheable(result);
    }

    /** From 2026-07-28 each request names its version, and each result its type. */
    private static Mono<ObjectNode> inEitherEra(Call call, Function<JsonNode, Mono<ObjectNode>> handler) {
        JsonNode version = call.params().path("_meta").get("io.modelcontextprotocol/protocolVersion");
        if (version == null) {
            return handler.apply(call.params());
        }
        if (!version.asString("").equals(STATELESS_VERSION)) {
            ObjectNode data = JSON.objectNode().set("requested", version);
            data.putArray("supported").add(STATELESS_VERSION);
            return Mono.error(new JsonRpcException(UNSUPPORTED_VERSION, "Unsupported protocol version", data));
        }
        return handler.apply(call.params()).map(result -> result.put("resultType", "complete"));
    }

    private static ObjectNode cacheable(ObjectNode result) {
        return result.put("ttlMs", 60_000).put("cacheScope", "public");
    }

    private static ObjectNode serverInfo() {
        return JSON.objectNode().put("name", "sluice-echo").put("version", "0.1.0");
    }
}
