package dev.sluice.bridge;

import dev.sluice.transport.JsonLines;
import java.nio.ByteBuffer;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;
import org.springframework.http.server.reactive.ServerHttpResponse;
import org.springframework.http.server.reactive.ServerHttpResponseDecorator;
import org.springframework.util.ClassUtils;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.core.publisher.Mono;
import reactor.netty.Connection;
import tools.jackson.databind.JsonNode;

/** Writes response bodies as bytes, so that the app's codecs and their settings cannot alter a message. */
final class Responses {

    private static final boolean ON_REACTOR_NETTY =
            ClassUtils.isPresent("reactor.netty.Connection", Responses.class.getClassLoader());

    private Responses() {}

    static Mono<ServerResponse> json(ServerResponse.BodyBuilder head, JsonNode message) {
        ByteBuffer body = JsonLines.encode(message);
        return head.build((exchange, context) -> {
            ServerHttpResponse response = exchange.getResponse();
            response.getHeaders().set(HttpHeaders.CONTENT_TYPE, MediaType.APPLICATION_JSON_VALUE);
            response.getHeaders().setContentLength(body.remaining());
            return response.writeWith(Mono.just(response.bufferFactory().wrap(body)));
        });
    }

    static Mono<ServerResponse> events(ServerResponse.BodyBuilder head, EventStream stream) {
        return head.contentType(MediaType.TEXT_EVENT_STREAM)
                .header(HttpHeaders.CACHE_CONTROL, "no-cache")
                .header("X-Accel-Buffering", "no")
                .build((exchange, context) -> {
                    ServerHttpResponse response = exchange.getResponse();
                    return response.writeAndFlushWith(stream.chunks(() -> ON_REACTOR_NETTY && Netty.hangUp(response))
                            .map(chunk -> Mono.just(response.bufferFactory().wrap(chunk))));
                });
    }

    /** Loaded only where Reactor Netty is. */
    private static final class Netty {

        private Netty() {}

        /** A failed body is not enough here: Reactor Netty would first wait for the client to read what was written. */
        @SuppressWarnings("FutureReturnValueIgnored") // The close shows as a cancel of the body.
        static boolean hangUp(ServerHttpResponse response) {
            Object nativeResponse;
            try {
                nativeResponse = ServerHttpResponseDecorator.getNativeResponse(response);
            } catch (IllegalArgumentException | IllegalStateException notBackedByAServer) {
                return false;
            }
            if (nativeResponse instanceof Connection connection) {
                connection.channel().close();
                return true;
            }
            return false;
        }
    }
}
