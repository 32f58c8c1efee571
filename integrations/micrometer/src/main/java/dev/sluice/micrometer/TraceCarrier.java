package dev.sluice.micrometer;

import dev.sluice.transport.Interceptor.Request;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** A request's {@code params._meta}, as the place where a tracer reads and writes {@code traceparent} and its kin. */
final class TraceCarrier {
    private static final String META = "_meta";

    /** W3C's limit on baggage, the longest of the fields. HTTP servers bound a header, but nothing bounds these. */
    private static final int MAX_FIELD_CHARS = 8192;

    private final JsonNode received;
    private @Nullable ObjectNode written;

    TraceCarrier(Request request) {
        this.received = request.params().path(META);
    }

    /** The request with what the tracer has written. The caller's tree may be shared, so it is copied, not changed. */
    Request addTo(Request request) {
        if (written == null || !(request.params() instanceof ObjectNode params)) {
            return request;
        }
        ObjectNode meta = JsonNodeFactory.instance.objectNode();
        if (received instanceof ObjectNode others) {
            meta.setAll(others);
        }
        return request.withParams(
                JsonNodeFactory.instance.objectNode().setAll(params).set(META, meta.setAll(written)));
    }

    @Nullable
    String read(String key) {
        String value = received.path(key).stringValue(null);
        return value != null && value.length() <= MAX_FIELD_CHARS ? value : null;
    }

    static void write(@Nullable TraceCarrier carrier, String key, String value) {
        if (carrier != null) {
            if (carrier.written == null) {
                carrier.written = JsonNodeFactory.instance.objectNode();
            }
            carrier.written.put(key, value);
        }
    }
}
