package dev.sluice.bridge.internal.translation;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.bridge.internal.protocol.Envelopes;
import dev.sluice.bridge.internal.protocol.Mcp;
import dev.sluice.bridge.internal.protocol.Refusal;
import dev.sluice.bridge.internal.protocol.Refusal.Reason;
import dev.sluice.transport.JsonLines;
import dev.sluice.transport.JsonRpcException;
import java.util.List;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Turns a response of revision 2026-07-28 into one that an older client's schema accepts. */
final class OlderResults {

    private static final List<String> NEWER_MEMBERS = List.of(Mcp.RESULT_TYPE, "ttlMs", "cacheScope");
    private static final String STRUCTURED_CONTENT = "structuredContent";

    private OlderResults() {}

    /** Changes the response in place, or throws a {@link Refusal} if it has no older form. */
    static JsonNode downgrade(String method, JsonNode response) {
        if (response.get("result") instanceof ObjectNode result) {
            downgradeResult(method, result);
        } else if (method.equals(Mcp.READ_RESOURCE)
                && Mcp.errorCode(response) == JsonRpcException.INVALID_PARAMS
                && response.path("error").path("data").has("uri")) {
            ((ObjectNode) response.get("error")).put("code", Mcp.RESOURCE_NOT_FOUND);
        }
        return response;
    }

    private static void downgradeResult(String method, ObjectNode result) {
        if (result.has(Mcp.RESULT_TYPE)
                && !Mcp.text(result.path(Mcp.RESULT_TYPE)).equals("complete")) {
            throw new Refusal(Reason.BAD_REPLY, "The MCP server gave a kind of result that this revision lacks");
        }
        result.remove(NEWER_MEMBERS);
        if (result.get(Mcp.META) instanceof ObjectNode meta
                && meta.without(Mcp.SERVER_INFO_KEY).isEmpty()) {
            result.remove(Mcp.META);
        }
        if (method.equals(Mcp.LIST_TOOLS)) {
            result.path("tools").forEach(OlderResults::dropSchemaUnlessObject);
        } else if (method.equals(Mcp.CALL_TOOL)) {
            dropValueUnlessObject(result);
        }
    }

    /** An older client that meets such a schema rejects the whole list. */
    private static void dropSchemaUnlessObject(JsonNode tool) {
        if (tool instanceof ObjectNode members
                && !Mcp.text(tool.path("outputSchema").path("type")).equals("object")) {
            members.remove("outputSchema");
        }
    }

    /** The value becomes text if the server has not given it as text too. */
    private static void dropValueUnlessObject(ObjectNode result) {
        JsonNode value = result.path(STRUCTURED_CONTENT);
        if (value.isMissingNode() || value.isObject()) {
            return;
        }
        result.remove(STRUCTURED_CONTENT);
        if (result.path("content").isEmpty()) {
            result.putArray("content").addObject().put("type", "text").put("text", toJson(value));
        }
    }

    /** The transport encodes only objects, so the value is cut out of one: <code>{"":VALUE}</code> and a newline. */
    private static String toJson(JsonNode value) {
        String line = UTF_8.decode(JsonLines.encode(Envelopes.object().set("", value)))
                .toString();
        return line.substring("{\"\":".length(), line.length() - "}\n".length());
    }
}
