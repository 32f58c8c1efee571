package dev.sluice.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.transport.JsonLines;
import dev.sluice.transport.JsonRpc;
import java.util.List;
import java.util.Objects;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** The protocol's names and codes, and the shapes of the messages that the bridge writes itself. */
final class Mcp {

    static final List<String> SESSION_VERSIONS = List.of("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25");
    static final String STATELESS_VERSION = "2026-07-28";

    static final String SESSION_HEADER = "Mcp-Session-Id";
    static final String VERSION_HEADER = "MCP-Protocol-Version";

    static final String INITIALIZE = "initialize";
    static final String LISTEN = "subscriptions/listen";
    static final String LIST_TOOLS = "tools/list";
    static final String CALL_TOOL = "tools/call";
    static final String CANCELLED = "notifications/cancelled";
    static final String PROGRESS = "notifications/progress";

    static final String META = "_meta";
    static final String PROGRESS_TOKEN = "progressToken";
    static final String VERSION_KEY = "io.modelcontextprotocol/protocolVersion";
    static final String CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities";
    static final String SUBSCRIPTION_KEY = "io.modelcontextprotocol/subscriptionId";

    static final int INVALID_REQUEST = -32600;
    static final int METHOD_NOT_FOUND = -32601;
    static final int INVALID_PARAMS = -32602;
    static final int INTERNAL_ERROR = -32603;
    static final int HEADER_MISMATCH = -32020;
    static final int MISSING_CAPABILITY = -32021;
    static final int UNSUPPORTED_VERSION = -32022;

    private Mcp() {}

    static boolean isKnownVersion(String version) {
        return version.equals(STATELESS_VERSION) || SESSION_VERSIONS.contains(version);
    }

    /** Whether only a server of the stateless revision uses this code. */
    static boolean isStatelessError(int code) {
        return code == HEADER_MISMATCH || code == MISSING_CAPABILITY || code == UNSUPPORTED_VERSION;
    }

    /** The code of an error response, and 0 for any other message. */
    static int errorCode(JsonNode message) {
        return message.path("error").path("code").intValue(0);
    }

    /** The method of a request or notification, and the empty string for any other message. */
    static String method(JsonNode message) {
        return text(message.path("method"));
    }

    /** The value of a string node, and the empty string for any other node. */
    static String text(JsonNode node) {
        return node.isString() ? node.stringValue() : "";
    }

    /** A message, escaped and cut for a log line. Its {@code toString} would load Jackson's mapper for that. */
    static String quote(JsonNode message) {
        return JsonLines.quote(
                UTF_8.decode(JsonLines.encode(message)).toString().strip());
    }

    static JsonNode meta(JsonNode message) {
        return message.path("params").path(META);
    }

    /** An id or token as a map key. A node that is neither a string nor a number is its own key. */
    static Object key(JsonNode id) {
        return Objects.requireNonNullElse(JsonRpc.key(id), id);
    }

    /** An error response. It has no id if {@code id} is the missing node. */
    static ObjectNode error(JsonNode id, int code, String message) {
        ObjectNode response = envelope();
        if (!id.isMissingNode()) {
            response.set("id", id);
        }
        response.putObject("error").put("code", code).put("message", message);
        return response;
    }

    /** A stateless request of the bridge's own. Its id is a placeholder. */
    static ObjectNode ownRequest(String method) {
        ObjectNode request = envelope().put("id", 0).put("method", method);
        ObjectNode meta = request.putObject("params").putObject(META).put(VERSION_KEY, STATELESS_VERSION);
        meta.putObject("io.modelcontextprotocol/clientInfo")
                .put("name", "sluice-bridge")
                .put("version", "1");
        meta.putObject(CAPABILITIES_KEY);
        return request;
    }

    static ObjectNode cancellation(long requestId) {
        ObjectNode notification = envelope().put("method", CANCELLED);
        notification.putObject("params").put("requestId", requestId).put("reason", "The client closed its stream");
        return notification;
    }

    /** The response that tells a client that its subscription ended in good order. */
    static ObjectNode subscriptionEnd(JsonNode id) {
        ObjectNode response = envelope().set("id", id);
        response.putObject("result")
                .put("resultType", "complete")
                .putObject(META)
                .set(SUBSCRIPTION_KEY, id);
        return response;
    }

    private static ObjectNode envelope() {
        return JsonNodeFactory.instance.objectNode().put("jsonrpc", "2.0");
    }
}
