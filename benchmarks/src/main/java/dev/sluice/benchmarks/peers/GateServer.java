package dev.sluice.benchmarks.peers;

import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.stdio.server.StdioServerTransport;
import java.util.ArrayList;
import java.util.List;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import tools.jackson.databind.JsonNode;

/** A Sluice server with a raised line limit. It answers each call with its params, once enough calls are running. */
public final class GateServer {

    public static final int MAX_LINE_BYTES = 64 << 20;

    /** Handlers run on the reader alone, so this needs no lock. */
    private final List<Sinks.Empty<Void>> running = new ArrayList<>();

    private GateServer() {}

    public static void main(String[] args) {
        JsonRpcPeer.builder(StdioServerTransport.builder()
                        .maxLineBytes(MAX_LINE_BYTES)
                        .build())
                .onRequest("hold", new GateServer()::hold)
                .build()
                .start()
                .block();
    }

    private Mono<JsonNode> hold(JsonRpcPeer.Call call) {
        Sinks.Empty<Void> gate = Sinks.empty();
        running.add(gate);
        if (running.size() >= call.params().path("until").asInt(1)) {
            running.forEach(each -> each.tryEmitEmpty().orThrow());
            running.clear();
        }
        return gate.asMono().thenReturn(call.params());
    }
}
