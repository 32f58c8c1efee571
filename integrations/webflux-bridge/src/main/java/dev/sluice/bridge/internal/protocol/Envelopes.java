package dev.sluice.bridge.internal.protocol;

import dev.sluice.transport.JsonLines;
import dev.sluice.transport.JsonRpcException;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** Builds the messages that the bridge writes itself. */
public final class Envelopes {

    private static final Set<String> CACHEABLE_METHODS = Set.of(
            Mcp.DISCOVER,
            Mcp.LIST_TOOLS,
            "prompts/list",
            "resources/list",
            "resources/templates/list",
            Mcp.READ_RESOURCE);

    private Envelopes() {}

    public static ObjectNode object() {
        return JsonNodeFactory.instance.objectNode();
    }

    /** A new object with the same members, which are not copied. It is empty if the node is no object. */
    public static ObjectNode shallowCopy(JsonNode node) {
        return node instanceof ObjectNode members ? object().setAll(members) : object();
    }

    public static ObjectNode request(JsonNode id, String method, JsonNode params) {
        return envelope().set("id", id).put("method", method).set("params", params);
    }

    public static ObjectNode notification(String method, JsonNode params) {
        return envelope().put("method", method).set("params", params);
    }

    public static ObjectNode result(JsonNode id, JsonNode result) {
        return envelope().set("id", id).set("result", result);
    }

    public static ObjectNode error(JsonNode id, int code, String message) {
        return error(id, code, message, null);
    }

    /** An error response. It has no id if {@code id} is the missing node. */
    public static ObjectNode error(JsonNode id, int code, String message, @Nullable JsonNode data) {
        ObjectNode response = id.isMissingNode() ? envelope() : envelope().set("id", id);
        ObjectNode error = response.putObject("error").put("code", code).put("message", message);
        if (data != null) {
            error.set("data", data);
        }
        return response;
    }

    public static ObjectNode methodNotFound(JsonNode id, String method) {
        return error(id, JsonRpcException.METHOD_NOT_FOUND, "Method not found: " + JsonLines.quote(method));
    }

    /** How the bridge names itself to a server. */
    public static ObjectNode bridgeInfo() {
        return object().put("name", "sluice-bridge").put("version", "1");
    }

    /** The parameters of a stateless request that the bridge makes for itself. */
    public static ObjectNode statelessParams() {
        ObjectNode params = object();
        params.putObject(Mcp.META)
                .put(Mcp.VERSION_KEY, Mcp.STATELESS_VERSION)
                .set(Mcp.CLIENT_INFO_KEY, bridgeInfo())
                .putObject(Mcp.CAPABILITIES_KEY);
        return params;
    }

    /** Adds the members that revision 2026-07-28 requires of a result, where they are missing. */
    public static ObjectNode completeForStateless(String method, ObjectNode result) {
        if (!result.has(Mcp.RESULT_TYPE)) {
            result.put(Mcp.RESULT_TYPE, "complete");
            if (CACHEABLE_METHODS.contains(method)) {
                // Nothing is known of how long the result holds, or for whom.
                result.putIfAbsent("ttlMs", result.numberNode(0));
                result.putIfAbsent("cacheScope", result.stringNode("private"));
            }
        }
        return result;
    }

    /** The response that tells a client that its subscription ended in good order. */
    public static ObjectNode subscriptionEnd(JsonNode id) {
        ObjectNode result = object().put(Mcp.RESULT_TYPE, "complete");
        result.putObject(Mcp.META).set(Mcp.SUBSCRIPTION_KEY, id);
        return result(id, result);
    }

    private static ObjectNode envelope() {
        return object().put("jsonrpc", "2.0");
    }
}
