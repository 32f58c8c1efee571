package dev.sluice.consumer;

import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.stdio.client.StdioClientTransport;
import dev.sluice.transport.stdio.server.StdioServerTransport;
import java.util.List;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;

/** With no arguments a server that says how Sluice was loaded; with a command, a client that prints its answer. */
public final class Consumer {

    private Consumer() {}

    public static void main(String[] args) {
        if (args.length == 0) {
            serve();
        } else {
            System.out.println(ask(List.of(args)).path("path").asString());
        }
    }

    private static void serve() {
        String path = JsonRpcPeer.class.getModule().isNamed() ? "module path" : "class path";
        JsonRpcPeer.builder(StdioServerTransport.builder().build())
                .onRequest(
                        "where",
                        call -> Mono.just(JsonNodeFactory.instance.objectNode().put("path", path)))
                .build()
                .start()
                .block();
    }

    private static JsonNode ask(List<String> server) {
        JsonRpcPeer peer = JsonRpcPeer.builder(
                        StdioClientTransport.builder(server).build())
                .build();
        return peer.start()
                .then(peer.request("where", null))
                .delayUntil(answer -> peer.close())
                .blockOptional()
                .orElseThrow();
    }
}
