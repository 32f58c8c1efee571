package dev.sluice.micrometer;

import dev.sluice.transport.JsonRpcException;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * How a request ended, in the terms of the conventions.
 *
 * @param errorType null if the operation did not fail
 * @param statusCode the code of an error response
 * @param agreedVersion the protocol revision in the result of {@code initialize}
 */
record Outcome(
        @Nullable String errorType,
        @Nullable String statusCode,
        @Nullable String agreedVersion) {

    private static final int RESOURCE_NOT_FOUND = -32002;

    private static final Outcome SUCCESS = new Outcome(null, null, null);
    private static final Outcome TOOL_ERROR = new Outcome("tool_error", null, null);
    private static final Outcome CANCELLED = new Outcome("cancelled", null, null);

    /** The conventions blame the caller for these, so they are no errors of a server. */
    private static final Set<Integer> CALLERS_FAULTS = Set.of(
            JsonRpcException.PARSE_ERROR,
            JsonRpcException.INVALID_REQUEST,
            JsonRpcException.METHOD_NOT_FOUND,
            JsonRpcException.INVALID_PARAMS,
            RESOURCE_NOT_FOUND);

    static Outcome ofResult(Subject subject, @Nullable JsonNode result) {
        if (result == null) {
            return SUCCESS;
        }
        if (subject.method().equals("initialize")) {
            return new Outcome(null, null, result.path("protocolVersion").stringValue(null));
        }
        return subject.callsTool() && result.path("isError").booleanValue(false) ? TOOL_ERROR : SUCCESS;
    }

    static Outcome ofFailure(Subject subject, Throwable failure) {
        boolean isServer = subject.side().isServer();
        if (!isServer && !(failure instanceof JsonRpcException)) {
            return new Outcome(failure.getClass().getName(), null, null);
        }
        // A server answers any other failure as an internal error.
        int code = failure instanceof JsonRpcException error ? error.code() : JsonRpcException.INTERNAL_ERROR;
        String text = Integer.toString(code);
        return new Outcome(isServer && CALLERS_FAULTS.contains(code) ? null : text, text, null);
    }

    /** A cancellation is the ordinary end of a subscription. */
    static Outcome ofCancellation(Subject subject) {
        return subject.method().equals("subscriptions/listen") ? SUCCESS : CANCELLED;
    }

    boolean succeeded() {
        return errorType == null && statusCode == null;
    }
}
