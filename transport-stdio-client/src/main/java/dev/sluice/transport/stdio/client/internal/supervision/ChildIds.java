package dev.sluice.transport.stdio.client.internal.supervision;

import java.math.BigDecimal;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.DecimalNode;
import tools.jackson.databind.node.JsonNodeFactory;

/**
 * Keeps the ids of children's own requests apart, though each child counts from the start again. The first child's
 * pass as they are. A later child's becomes a string that holds its generation and the id, so nothing is remembered.
 */
final class ChildIds {

    private static final Pattern WRAPPED = Pattern.compile(
            "sluice:(\\d{1,18}):(?:s(.*)|n(-?\\d{1,1000}(?:\\.\\d{1,1000})?(?:E[+-]?\\d{1,9})?))", Pattern.DOTALL);

    /** An id as a child wrote it, and which child that was. */
    record Origin(long generation, JsonNode id) {}

    private ChildIds() {}

    static JsonNode forCaller(long generation, JsonNode id) {
        boolean ambiguous = generation > 1
                || (id.isString() && WRAPPED.matcher(id.stringValue()).matches());
        if (!ambiguous || !(id.isString() || id.isNumber())) {
            return id;
        }
        return JsonNodeFactory.instance.stringNode(
                "sluice:" + generation + ":" + (id.isString() ? "s" : "n") + id.asString());
    }

    static Origin origin(JsonNode id) {
        Matcher wrapped = WRAPPED.matcher(id.isString() ? id.stringValue() : "");
        if (!wrapped.matches()) {
            return new Origin(1, id);
        }
        String text = wrapped.group(2);
        return new Origin(
                Long.parseLong(wrapped.group(1)),
                text == null
                        ? DecimalNode.valueOf(new BigDecimal(wrapped.group(3)))
                        : JsonNodeFactory.instance.stringNode(text));
    }
}
