package dev.sluice.bridge;

import dev.sluice.transport.JsonLines;
import dev.sluice.transport.MalformedLineException;
import java.nio.ByteBuffer;
import org.springframework.core.io.buffer.DataBuffer;
import org.springframework.core.io.buffer.DataBufferLimitException;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.web.reactive.function.BodyExtractors;
import org.springframework.web.reactive.function.server.ServerRequest;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.MissingNode;
import tools.jackson.databind.node.ObjectNode;

/** The body of a POST: one JSON-RPC request, notification or response. */
final class ClientMessage {

    /** A body's line is never longer than this many times the body, plus the digits of a new id and token. */
    private static final int MAX_GROWTH = 4;

    private static final int RENUMBERING_BYTES = 64;

    private final ObjectNode json;
    private final JsonNode id;
    private final int bodyBytes;
    private final int maxBytes;

    private ClientMessage(ObjectNode json, int bodyBytes, int maxBytes) {
        this.json = json;
        this.id = json.path("id");
        this.bodyBytes = bodyBytes;
        this.maxBytes = maxBytes;
    }

    /** Reads the bytes itself, since the app's codecs stop at 256 KB. Fails with a {@link Refusal}. */
    static Mono<ClientMessage> read(ServerRequest request, int maxBytes) {
        if (request.headers().contentLength().orElse(0) > maxBytes) {
            return Mono.error(tooLarge(maxBytes));
        }
        return DataBufferUtils.join(request.body(BodyExtractors.toDataBuffers()), maxBytes)
                .map(ClientMessage::copyAndRelease)
                .defaultIfEmpty(new byte[0])
                .onErrorMap(DataBufferLimitException.class, e -> tooLarge(maxBytes))
                .map(body -> new ClientMessage(decode(body), body.length, maxBytes));
    }

    private static byte[] copyAndRelease(DataBuffer buffer) {
        byte[] bytes = new byte[buffer.readableByteCount()];
        DataBufferUtils.release(buffer.read(bytes));
        return bytes;
    }

    private static ObjectNode decode(byte[] body) {
        try {
            return (ObjectNode) JsonLines.decode(ByteBuffer.wrap(body));
        } catch (MalformedLineException e) {
            throw new Refusal(400, e.code(), "The body must be one JSON-RPC message. " + e.getMessage(), null);
        }
    }

    /** Throws a {@link Refusal} for what a child might drop without a word, leaving its client to wait. */
    void requireValid() {
        if (!Mcp.text(json.path("jsonrpc")).equals("2.0")) {
            throw new Refusal(400, "The member jsonrpc must be \"2.0\"");
        }
        if (!json.has("method")) {
            if (json.has("result") ? json.has("error") || !isId(id) : !json.has("error")) {
                throw new Refusal(400, "A message needs a method, or else an id and either a result or an error");
            }
        } else if (method().isEmpty() || json.has("result") || json.has("error")) {
            throw new Refusal(400, "The method must be a name, and comes with no result or error");
        } else if (!id.isMissingNode() && !isId(id)) {
            throw new Refusal(400, "The id must be a string or an integer");
        } else if (json.has("params") && !json.path("params").isObject()) {
            throw new Refusal(400, "The params must be an object");
        }
    }

    /**
     * Returns the message as it now is, or throws a {@link Refusal} if escapes have made it too long. A child closes on
     * a line that is over its limit, and may be serving other clients.
     */
    JsonNode requireFitsALine() {
        if ((long) bodyBytes * MAX_GROWTH + RENUMBERING_BYTES > maxBytes
                && JsonLines.encode(json).remaining() > maxBytes) {
            throw tooLarge(maxBytes);
        }
        return json;
    }

    ObjectNode json() {
        return json;
    }

    /** The id for an answer: the missing node unless this is a request with a valid one. */
    JsonNode requestId() {
        return isRequest() && isId(id) ? id : MissingNode.getInstance();
    }

    /** Empty for a response. */
    String method() {
        return Mcp.method(json);
    }

    boolean isRequest() {
        return !id.isMissingNode() && json.has("method");
    }

    boolean isInitialize() {
        return isRequest() && method().equals(Mcp.INITIALIZE);
    }

    private static boolean isId(JsonNode node) {
        return node.isString() || node.isIntegralNumber();
    }

    private static Refusal tooLarge(int maxBytes) {
        return new Refusal(413, "The message is over the limit of " + maxBytes + " bytes (maxBodyBytes)");
    }
}
