package dev.sluice.micrometer;

import io.micrometer.common.KeyValue;
import io.micrometer.common.KeyValues;
import io.micrometer.observation.Observation;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The attributes that the conventions give to the operations of one connection or bridge. */
final class Attributes {
    static final String NAME = "sluice.name";

    private static final String METHOD = "mcp.method.name";
    private static final String TOOL = "gen_ai.tool.name";
    private static final String PROMPT = "gen_ai.prompt.name";
    private static final String ERROR_TYPE = "error.type";
    private static final String STATUS_CODE = "rpc.status_code";

    private static final KeyValue PIPE = KeyValue.of("network.transport", "pipe");
    private static final KeyValue TCP = KeyValue.of("network.transport", "tcp");
    private static final KeyValue HTTP = KeyValue.of("network.protocol.name", "http");
    private static final KeyValue EXECUTE_TOOL = KeyValue.of("gen_ai.operation.name", "execute_tool");
    private static final KeyValue NO_OPERATION = new TagValues.Absent(EXECUTE_TOOL.getKey());
    private static final KeyValue NO_ERROR = new TagValues.Absent(ERROR_TYPE);

    private static final List<String> MCP_METHODS = List.of(
            "completion/complete",
            "elicitation/create",
            "initialize",
            "logging/setLevel",
            "ping",
            Subject.GET_PROMPT,
            "prompts/list",
            "resources/list",
            "resources/read",
            "resources/subscribe",
            "resources/templates/list",
            "resources/unsubscribe",
            "roots/list",
            "sampling/createMessage",
            "server/discover",
            "subscriptions/listen",
            "tasks/cancel",
            "tasks/get",
            "tasks/list",
            "tasks/result",
            Subject.CALL_TOOL,
            "tools/list");
    private static final List<String> MCP_VERSIONS =
            List.of("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28");
    private static final List<String> STANDARD_CODES =
            List.of("-32700", "-32600", "-32601", "-32602", "-32603", "-32002");

    private final KeyValue name;
    private final TagValues methods = new TagValues(METHOD, MCP_METHODS);
    private final TagValues tools = new TagValues(TOOL, List.of());
    private final TagValues prompts = new TagValues(PROMPT, List.of());
    private final TagValues versions = new TagValues("mcp.protocol.version", MCP_VERSIONS);
    private final TagValues codes = new TagValues(STATUS_CODE, STANDARD_CODES);

    /** Before 2026-07-28, a request over stdio does not say its revision. It is the one that the handshake agreed. */
    private volatile @Nullable String sessionVersion;

    Attributes(String name) {
        this.name = KeyValue.of(NAME, name);
    }

    /** These are what an {@code ObservationPredicate} sees, and the tags of the meter of running calls. */
    KeyValues atStart(Subject subject) {
        return KeyValues.of(methods.ifProven(subject.method()), transport(subject), name);
    }

    /** Returns the timer's tags, and gives the context the span's name and what else only a span gets. */
    KeyValues atEnd(Subject subject, Outcome outcome, Observation.Context span) {
        boolean succeeded = outcome.succeeded();
        boolean callsTool = subject.callsTool();
        KeyValue method = tag(span, methods, subject.method(), succeeded);
        KeyValue tool = tag(span, tools, callsTool ? subject.target() : null, succeeded);
        KeyValue prompt = tag(span, prompts, callsTool ? null : subject.target(), succeeded);
        KeyValue code = tag(span, codes, outcome.statusCode(), false);
        // A server may ignore the revision, so success does not prove one.
        KeyValue version = tag(span, versions, version(subject, outcome), false);

        KeyValue target = callsTool ? tool : prompt;
        boolean hasTarget = subject.target() != null && !isOther(target);
        span.setContextualName(hasTarget ? method.getValue() + " " + target.getValue() : method.getValue());
        addToSpan(span, "jsonrpc.request.id", subject.id().asString(""));
        if (subject.side() == Side.BRIDGE_SERVER) {
            span.addHighCardinalityKeyValue(HTTP);
        }
        // In the order of their keys, which spares Micrometer a sort.
        return KeyValues.of(
                errorType(span, outcome, code),
                callsTool ? EXECUTE_TOOL : NO_OPERATION,
                prompt,
                tool,
                method,
                version,
                transport(subject),
                code,
                name);
    }

    private static KeyValue transport(Subject subject) {
        return subject.side() == Side.BRIDGE_SERVER ? TCP : PIPE;
    }

    private @Nullable String version(Subject subject, Outcome outcome) {
        if (subject.side() == Side.BRIDGE_CLIENT) {
            // The bridge may translate, so the request does not tell the child's revision.
            return null;
        }
        boolean isOneSession = subject.side() != Side.BRIDGE_SERVER;
        String agreed = outcome.agreedVersion();
        if (agreed != null) {
            sessionVersion = isOneSession && TagValues.isPlain(agreed) ? agreed : null;
            return agreed;
        }
        return subject.version() == null && isOneSession ? sessionVersion : subject.version();
    }

    /** The other side chooses an error's code, so as a tag that is bounded like the status code. */
    private static KeyValue errorType(Observation.Context span, Outcome outcome, KeyValue code) {
        String type = outcome.errorType();
        if (type == null) {
            return NO_ERROR;
        }
        addToSpan(span, ERROR_TYPE, type);
        return KeyValue.of(ERROR_TYPE, outcome.statusCode() == null ? type : code.getValue());
    }

    private static KeyValue tag(Observation.Context span, TagValues values, @Nullable String value, boolean succeeded) {
        KeyValue tag = values.admit(value, succeeded);
        if (value != null && isOther(tag)) {
            addToSpan(span, tag.getKey(), value);
        }
        return tag;
    }

    private static void addToSpan(Observation.Context span, String key, String value) {
        if (TagValues.isPlain(value)) {
            span.addHighCardinalityKeyValue(KeyValue.of(key, value));
        }
    }

    private static boolean isOther(KeyValue tag) {
        return tag.getValue().equals(TagValues.OTHER);
    }
}
