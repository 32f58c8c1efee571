package dev.sluice.micrometer;

import dev.sluice.transport.Interceptor.Request;
import org.jspecify.annotations.Nullable;
import org.springframework.web.reactive.function.server.ServerRequest;
import reactor.util.context.ContextView;
import tools.jackson.databind.JsonNode;

/**
 * What is kept of a request while it runs. Its parameters are not, since they may be large.
 *
 * @param target the tool or prompt that it names
 * @param version the protocol revision that it names
 */
record Subject(
        Side side,
        JsonNode id,
        String method,
        @Nullable String target,
        @Nullable String version) {

    static final String CALL_TOOL = "tools/call";
    static final String GET_PROMPT = "prompts/get";

    static Subject of(Side side, Request request, ContextView caller) {
        String method = request.method();
        JsonNode params = request.params();
        String target = method.equals(CALL_TOOL) || method.equals(GET_PROMPT)
                ? params.path("name").stringValue(null)
                : null;
        String version = params.path("_meta")
                .path("io.modelcontextprotocol/protocolVersion")
                .stringValue(null);
        if (version == null && side == Side.BRIDGE_SERVER) {
            version = Http.version(caller);
        }
        return new Subject(side, request.id(), method, target, version);
    }

    boolean callsTool() {
        return method.equals(CALL_TOOL);
    }

    /** A class of its own, so that only a program with a bridge needs Spring. */
    private static final class Http {
        static @Nullable String version(ContextView caller) {
            ServerRequest request = caller.getOrDefault(ServerRequest.class, null);
            return request == null ? null : request.headers().firstHeader("MCP-Protocol-Version");
        }
    }
}
