package dev.sluice.micrometer;

import static dev.sluice.micrometer.Telemetry.PATIENCE;
import static dev.sluice.micrometer.Telemetry.json;

import dev.sluice.transport.InMemoryTransport;
import dev.sluice.transport.JsonRpcException;
import dev.sluice.transport.JsonRpcPeer;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

/** An observed client and an observed server. The parameter {@code do} of any request says how it ends. */
final class Peers implements AutoCloseable {

    static final String SECRET = "hunter2";

    final JsonRpcPeer client;
    final List<JsonNode> received = new CopyOnWriteArrayList<>();
    private final JsonRpcPeer server;

    Peers(Telemetry telemetry) {
        this(telemetry, server -> {});
    }

    Peers(Telemetry telemetry, Consumer<JsonRpcPeer.Builder> serverOptions) {
        InMemoryTransport.Pair pair = InMemoryTransport.pair();
        JsonRpcPeer.Builder builder = JsonRpcPeer.builder(pair.server())
                .interceptor(new ObservationInterceptor(telemetry.observations, "weather"))
                .onOtherRequest(this::answer);
        serverOptions.accept(builder);
        server = builder.build();
        client = JsonRpcPeer.builder(pair.client())
                .interceptor(new ObservationInterceptor(telemetry.observations, "app"))
                .build();
        server.start().then(client.start()).block(PATIENCE);
    }

    /** Makes a request and waits for its end, whatever that is. */
    void call(String method, String params, Object... arguments) {
        client.request(method, json(params, arguments)).onErrorComplete().block(PATIENCE);
    }

    @Override
    public void close() {
        Mono.when(client.close(), server.close()).block(PATIENCE);
    }

    private Mono<JsonNode> answer(JsonRpcPeer.Call call) {
        received.add(call.params());
        JsonNode what = call.params().path("do");
        if (what.isNumber()) {
            return Mono.error(new JsonRpcException(what.intValue(), "Bad " + SECRET, json("{'is':'%s'}", SECRET)));
        }
        return switch (what.asString("")) {
            case "throw" -> throw new IllegalStateException("Bad " + SECRET);
            case "hang" -> Mono.never();
            case "tool_error" -> Mono.just(json("{'isError':true,'content':['%s']}", SECRET));
            default -> Mono.just(json("{'protocolVersion':'2025-06-18','content':['%s']}", SECRET));
        };
    }
}
