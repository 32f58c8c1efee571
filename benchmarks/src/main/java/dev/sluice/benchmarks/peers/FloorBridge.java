package dev.sluice.benchmarks.peers;

import reactor.core.publisher.Mono;
import reactor.netty.http.server.HttpServer;

/**
 * The least that a bridge on Reactor Netty could cost: a bare handler that answers by itself, as {@link FloorServer}
 * would. It has no child, no WebFlux, no sessions and no checks.
 */
public final class FloorBridge {

    private FloorBridge() {}

    /** The one argument is the port. */
    public static void main(String[] args) {
        HttpServer.create()
                .host("127.0.0.1")
                .port(Integer.parseInt(args[0]))
                .handle((request, response) -> request.receive()
                        .aggregate()
                        .asByteArray()
                        .flatMap(body -> {
                            byte[] reply = FloorServer.replyTo(body, 0, body.length);
                            return reply == null
                                    ? response.status(202).send()
                                    : response.header("Content-Type", "application/json")
                                            .header("Mcp-Session-Id", "floor")
                                            .sendByteArray(Mono.just(reply))
                                            .then();
                        }))
                .bindNow()
                .onDispose()
                .block();
    }
}
