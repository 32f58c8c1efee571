package dev.sluice.transport.internal.rpc;

import dev.sluice.transport.JsonRpcPeer.Progress;
import dev.sluice.transport.internal.codec.Envelopes;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** Writes and reads MCP's progress notifications, and makes the tokens that ask for them. */
public final class ProgressReports {

    public static final String METHOD = "notifications/progress";

    private static final String TOKEN = "progressToken";

    /** Random, since a proxy's peer may also pass on the tokens of another peer. */
    private final String prefix =
            "sluice-" + Long.toHexString(ThreadLocalRandom.current().nextLong()) + "-";

    /** The parameters of a report on a request with these parameters, or null if it asked for none or JSON cannot hold the number. */
    public static @Nullable JsonNode report(JsonNode requestParams, Progress progress) {
        JsonNode token = requestParams.path("_meta").get(TOKEN);
        if (Envelopes.key(token) == null || !Double.isFinite(progress.progress())) {
            return null;
        }
        ObjectNode report = JsonNodeFactory.instance.objectNode().set(TOKEN, token);
        put(report, "progress", progress.progress());
        if (progress.total() > 0 && Double.isFinite(progress.total())) {
            put(report, "total", progress.total());
        }
        return progress.message().isEmpty() ? report : report.put("message", progress.message());
    }

    /** A copy of the parameters that asks for progress on the request with this id. */
    JsonNode asking(long id, @Nullable JsonNode params) {
        ObjectNode copy = copyOf(params);
        return copy.set("_meta", copyOf(copy.get("_meta")).put(TOKEN, prefix + id));
    }

    /** The id of the request that the report is about, or null if its token is not one of these. */
    @Nullable
    Long requestOf(JsonNode report) {
        String token = report.path(TOKEN).asString("");
        try {
            return token.startsWith(prefix) ? Long.valueOf(token.substring(prefix.length())) : null;
        } catch (NumberFormatException changedByTheOtherSide) {
            return null;
        }
    }

    static Progress read(JsonNode report) {
        return new Progress(
                report.path("progress").asDouble(0),
                report.path("total").asDouble(0),
                report.path("message").asString(""));
    }

    private static ObjectNode copyOf(@Nullable JsonNode object) {
        ObjectNode copy = JsonNodeFactory.instance.objectNode();
        if (object instanceof ObjectNode members) {
            return copy.setAll(members);
        }
        if (!Envelopes.isAbsent(object)) {
            throw new IllegalArgumentException("To ask for progress, the parameters and their _meta must be objects");
        }
        return copy;
    }

    /** A whole number is written without ".0", which a reader that expects an integer would refuse. */
    private static void put(ObjectNode report, String name, double number) {
        if (number == (long) number) {
            report.put(name, (long) number);
        } else {
            report.put(name, number);
        }
    }
}
