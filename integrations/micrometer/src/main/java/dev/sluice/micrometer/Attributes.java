package dev.sluice.micrometer;

import io.micrometer.common.KeyValue;
import io.micrometer.common.KeyValues;
import io.micrometer.observation.Observation;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The attributes that the conventions give to the operations of one connection or bridge. Those of low cardinality
 * become tags of the timer. A span gets all of them, and there a value of high cardinality replaces the tag's.
 */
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

    static KeyValues forSpan(KeyValues all) {
        return KeyValues.of(
                all.stream().filter(each -> !(each instanceof TagValues.Absent)).toList());
    }

    /** These are what an {@code ObservationPredicate} sees, and the tags of the meter of running calls. */
    void addAtStart(Subject subject, Observation.Context context) {
        context.addLowCardinalityKeyValue(name)
                .addLowCardinalityKeyValue(methods.ifProven(subject.method()))
                .addLowCardinalityKeyValue(subject.side() == Side.BRIDGE_SERVER ? TCP : PIPE);
    }

    void addAtEnd(Subject subject, Outcome outcome, Observation.Context context) {
        boolean succeeded = outcome.succeeded();
        boolean callsTool = subject.callsTool();
        KeyValue method = add(context, methods, subject.method(), succeeded);
        KeyValue tool = add(context, tools, callsTool ? subject.target() : null, succeeded);
        KeyValue prompt = add(context, prompts, callsTool ? null : subject.target(), succeeded);
        KeyValue code = add(context, codes, outcome.statusCode(), false);
        // A server may ignore the revision, so success does not prove one.
        add(context, versions, version(subject, outcome), false);
        context.addLowCardinalityKeyValue(callsTool ? EXECUTE_TOOL : NO_OPERATION);
        addErrorType(context, outcome, code);

        addToSpan(context, "jsonrpc.request.id", subject.id().asString(""));
        if (subject.side() == Side.BRIDGE_SERVER) {
            context.addHighCardinalityKeyValue(HTTP);
        }
        KeyValue target = callsTool ? tool : prompt;
        boolean hasTarget = subject.target() != null && !isOther(target);
        context.setContextualName(hasTarget ? method.getValue() + " " + target.getValue() : method.getValue());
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
    private static void addErrorType(Observation.Context context, Outcome outcome, KeyValue code) {
        String type = outcome.errorType();
        if (type == null) {
            context.addLowCardinalityKeyValue(NO_ERROR);
        } else {
            context.addLowCardinalityKeyValue(
                    KeyValue.of(ERROR_TYPE, outcome.statusCode() == null ? type : code.getValue()));
            addToSpan(context, ERROR_TYPE, type);
        }
    }

    private static KeyValue add(
            Observation.Context context, TagValues values, @Nullable String value, boolean succeeded) {
        KeyValue tag = values.admit(value, succeeded);
        context.addLowCardinalityKeyValue(tag);
        if (value != null && isOther(tag)) {
            addToSpan(context, tag.getKey(), value);
        }
        return tag;
    }

    private static void addToSpan(Observation.Context context, String key, String value) {
        if (TagValues.isPlain(value)) {
            context.addHighCardinalityKeyValue(KeyValue.of(key, value));
        }
    }

    private static boolean isOther(KeyValue tag) {
        return tag.getValue().equals(TagValues.OTHER);
    }
}
