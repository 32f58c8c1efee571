package dev.sluice.bridge.internal.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.transport.JsonLines;
import java.util.List;
import tools.jackson.databind.JsonNode;

/** The protocol's names and codes, and where a message keeps its parts. */
public final class Mcp {

    public static final String LATEST_SESSION_VERSION = "2025-11-25";
    public static final List<String> SESSION_VERSIONS =
            List.of("2024-11-05", "2025-03-26", "2025-06-18", LATEST_SESSION_VERSION);
    public static final String STATELESS_VERSION = "2026-07-28";

    public static final String SESSION_HEADER = "Mcp-Session-Id";
    public static final String VERSION_HEADER = "MCP-Protocol-Version";

    public static final String INITIALIZE = "initialize";
    public static final String DISCOVER = "server/discover";
    public static final String PING = "ping";
    public static final String LISTEN = "subscriptions/listen";
    public static final String LIST_TOOLS = "tools/list";
    public static final String CALL_TOOL = "tools/call";
    public static final String GET_PROMPT = "prompts/get";
    public static final String READ_RESOURCE = "resources/read";
    public static final String SUBSCRIBE = "resources/subscribe";
    public static final String UNSUBSCRIBE = "resources/unsubscribe";
    public static final String SET_LOG_LEVEL = "logging/setLevel";

    public static final String CANCELLED = "notifications/cancelled";
    public static final String PROGRESS = "notifications/progress";
    public static final String ACKNOWLEDGED = "notifications/subscriptions/acknowledged";
    public static final String RESOURCE_UPDATED = "notifications/resources/updated";

    public static final String META = "_meta";
    public static final String PROGRESS_TOKEN = "progressToken";
    public static final String RESULT_TYPE = "resultType";
    public static final String VERSION_KEY = "io.modelcontextprotocol/protocolVersion";
    public static final String CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities";
    public static final String CLIENT_INFO_KEY = "io.modelcontextprotocol/clientInfo";
    public static final String SERVER_INFO_KEY = "io.modelcontextprotocol/serverInfo";
    public static final String LOG_LEVEL_KEY = "io.modelcontextprotocol/logLevel";
    public static final String SUBSCRIPTION_KEY = "io.modelcontextprotocol/subscriptionId";
    public static final String RELATED_TASK_KEY = "io.modelcontextprotocol/related-task";

    /** Up to 2025-11-25. Later revisions say this with -32602. */
    public static final int RESOURCE_NOT_FOUND = -32002;

    public static final int HEADER_MISMATCH = -32020;
    public static final int MISSING_CAPABILITY = -32021;
    public static final int UNSUPPORTED_VERSION = -32022;

    private Mcp() {}

    public static boolean isKnownVersion(String version) {
        return version.equals(STATELESS_VERSION) || SESSION_VERSIONS.contains(version);
    }

    /** Whether only a server of the stateless revision uses this code. */
    public static boolean isStatelessError(int code) {
        return code == HEADER_MISMATCH || code == MISSING_CAPABILITY || code == UNSUPPORTED_VERSION;
    }

    /** Whether a request of this method is a stream of notifications, which does not end by itself. */
    public static boolean opensSubscription(String method) {
        return method.equals(LISTEN) || method.equals("events/stream");
    }

    /** Whether a result of 2026-07-28 is a task, which the client will ask about later. */
    public static boolean isNewTask(JsonNode result) {
        return text(result.path(RESULT_TYPE)).equals("task");
    }

    /** Some servers write {@code "error":null} beside a result. */
    public static boolean isError(JsonNode response) {
        return response.hasNonNull("error");
    }

    /** The code of an error response, and 0 for any other message. */
    public static int errorCode(JsonNode message) {
        return message.path("error").path("code").intValue(0);
    }

    /** The method of a request or notification, and the empty string for any other message. */
    public static String method(JsonNode message) {
        return text(message.path("method"));
    }

    /** The value of a string node, and the empty string for any other node. */
    public static String text(JsonNode node) {
        return node.isString() ? node.stringValue() : "";
    }

    public static JsonNode meta(JsonNode message) {
        return message.path("params").path(META);
    }

    /** A message, escaped and cut for a log line. Its {@code toString} would load Jackson's mapper for that. */
    public static String quote(JsonNode message) {
        return JsonLines.quote(
                UTF_8.decode(JsonLines.encode(message)).toString().strip());
    }
}
