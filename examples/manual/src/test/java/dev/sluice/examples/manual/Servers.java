package dev.sluice.examples.manual;

import dev.sluice.transport.JsonRpcException;
import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.Transport;
import dev.sluice.transport.stdio.server.StdioServerTransport;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import tools.jackson.databind.node.JsonNodeFactory;

/** The servers of the README and of docs/server.md, chosen by the first argument. */
final class Servers {

    private Servers() {}

    public static void main(String[] args) {
        switch (args[0]) {
            case "readme" -> readme();
            case "peer" -> peer(Path.of(args[1]));
            default -> raw();
        }
    }

    private static void readme() {
        JsonRpcPeer server = JsonRpcPeer.builder(StdioServerTransport.builder().build())
                .onRequest("ping", call -> Mono.empty())
                .build();
        server.serve().block(); // until input has ended and every request is answered
    }

    private static void peer(Path notes) {
        Transport transport = StdioServerTransport.builder().build();
        JsonRpcPeer server = JsonRpcPeer.builder(transport)
                .onRequest("ping", call -> Mono.empty())
                .onRequest(
                        "notes/read",
                        call -> Mono.fromCallable(() -> Files.readString(notes))
                                .subscribeOn(Schedulers.boundedElastic())
                                .map(text ->
                                        JsonNodeFactory.instance.objectNode().put("text", text))
                                .onErrorMap(
                                        NoSuchFileException.class,
                                        e -> new JsonRpcException(
                                                JsonRpcException.INVALID_PARAMS, "There are no notes")))
                .build();
        transport.onDrain(server.sendNotification("notifications/goodbye", null));
        server.serve().block();
    }

    private static void raw() {
        StdioServerTransport.builder()
                .build()
                .serve(messages -> messages.filter(message -> message.has("method") && message.has("id"))
                        .map(request -> JsonNodeFactory.instance
                                .objectNode()
                                .put("jsonrpc", "2.0")
                                .set("id", request.get("id"))
                                .set("result", JsonNodeFactory.instance.objectNode())))
                .block();
    }
}
