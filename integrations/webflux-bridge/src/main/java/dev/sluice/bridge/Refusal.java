package dev.sluice.bridge;

import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Why the bridge will not pass a request on. The client sees the message, so it holds nothing about the child. */
final class Refusal extends RuntimeException {

    private static final long serialVersionUID = 1L;
    private static final String RETRY_AFTER_SECONDS = "5";

    private final int status;
    private final int code;
    private final transient @Nullable JsonNode data;

    Refusal(int status, String message) {
        this(status, status < 500 ? Mcp.INVALID_REQUEST : Mcp.INTERNAL_ERROR, message, null);
    }

    Refusal(int status, int code, String message, @Nullable JsonNode data) {
        super(message, null, false, false);
        this.status = status;
        this.code = code;
        this.data = data;
    }

    static Refusal stopping() {
        return new Refusal(503, "The server is stopping");
    }

    static Refusal noSuchSession() {
        return new Refusal(404, "No such session. It may have ended: send initialize again, without a session id");
    }

    JsonNode toError(JsonNode id) {
        ObjectNode response = Mcp.error(id, code, String.valueOf(getMessage()));
        if (data != null) {
            response.withObjectProperty("error").set("data", data);
        }
        return response;
    }

    Mono<ServerResponse> toResponse(JsonNode id) {
        ServerResponse.BodyBuilder response = ServerResponse.status(status);
        if (status == 503) {
            response.header(HttpHeaders.RETRY_AFTER, RETRY_AFTER_SECONDS);
        } else if (status == 405) {
            response.header(HttpHeaders.ALLOW, "GET, POST, DELETE");
        }
        return Responses.json(response, toError(id));
    }
}
