package dev.sluice.micrometer;

import dev.sluice.transport.Interceptor;
import io.micrometer.observation.ObservationRegistry;
import java.util.Objects;
import java.util.function.Function;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

/**
 * Observes each request by OpenTelemetry's semantic conventions for MCP. The registry's handlers make timers and spans
 * of that.
 *
 * <p>A request that this program answers is {@code mcp.server.operation.duration}, and one that it sends is
 * {@code mcp.client.operation.duration}. A request through the bridge is both. The trace context travels in
 * {@code params._meta}. Arguments, results and error messages are never recorded, and the other side cannot make the
 * number of tag values grow without bound.
 *
 * <p>Make one for each connection or bridge, and add it ahead of the other interceptors. They and the handler then
 * find the observation in their Reactor {@code Context}, and it is current on the thread while they are subscribed.
 */
public final class ObservationInterceptor implements Interceptor {
    private final ObservationRegistry registry;
    private final Attributes attributes;

    /**
     * Makes the interceptor.
     *
     * @param registry gets the observations
     * @param name your name for the connection or bridge, which becomes the tag {@code sluice.name}
     */
    public ObservationInterceptor(ObservationRegistry registry, String name) {
        this.registry = Objects.requireNonNull(registry, "registry");
        this.attributes = new Attributes(Objects.requireNonNull(name, "name"));
    }

    /**
     * Observes one request.
     *
     * @param request is passed on, with the trace context added if it leaves this program
     * @param next the rest of the way
     * @return the outcome of {@code next}, unchanged
     */
    @Override
    public Mono<JsonNode> intercept(Request request, Function<Request, Mono<JsonNode>> next) {
        if (registry.isNoop()) {
            return next.apply(request);
        }
        return switch (request.direction()) {
            case INBOUND -> observe(Side.STDIO_SERVER, request, next);
            case OUTBOUND -> observe(Side.STDIO_CLIENT, request, next);
            case FORWARDED -> observe(Side.BRIDGE_SERVER, request, same -> observe(Side.BRIDGE_CLIENT, same, next));
        };
    }

    private Mono<JsonNode> observe(Side side, Request request, Function<Request, Mono<JsonNode>> next) {
        return Mono.deferContextual(context -> Operation.observe(registry, attributes, side, request, context, next));
    }
}
