package dev.sluice.mcp;

import dev.sluice.transport.Interceptor;
import java.util.Set;
import java.util.function.Function;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Adds what revision 2026-07-28 requires of a result, so that an interceptor can answer without knowing the era. */
final class CompleteResults implements Interceptor {

    private static final Set<String> CACHEABLE = Set.of(
            "server/discover",
            "tools/list",
            "prompts/list",
            "resources/list",
            "resources/templates/list",
            "resources/read");

    @Override
    public Mono<JsonNode> intercept(Request request, Function<Request, Mono<JsonNode>> next) {
        boolean cacheable = CACHEABLE.contains(request.method());
        return next.apply(request)
                .map(result -> result instanceof ObjectNode members && !result.has("resultType")
                        ? complete(members, cacheable)
                        : result);
    }

    /** The interceptor's result may be a constant, so it is copied. */
    private static JsonNode complete(ObjectNode members, boolean cacheable) {
        ObjectNode result = members.objectNode().put("resultType", "complete");
        if (cacheable) {
            result.put("ttlMs", 0).put("cacheScope", "private");
        }
        return result.setAll(members);
    }
}
