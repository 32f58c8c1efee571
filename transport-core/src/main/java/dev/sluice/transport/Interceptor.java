package dev.sluice.transport;

import dev.sluice.transport.internal.concurrent.Outcomes;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

/**
 * Sees and steers requests: it can change a request or its result, or answer by itself. The same interceptor works on
 * a {@link JsonRpcPeer}, on the SDK adapter and on the bridge. Notifications do not pass through it.
 *
 * <p>It runs in the Reactor {@code Context} of the caller, of the subscriber of {@code serve()}, or of the HTTP
 * request. It runs on their threads too, so it must not block.
 */
@FunctionalInterface
public interface Interceptor {

    /**
     * Handles one request.
     *
     * @param request the request, as the interceptors before this one have left it
     * @param next passes a request on and gives its result; an error response is a {@link JsonRpcException}
     * @return the result; fail with a {@link JsonRpcException} to answer with that error
     */
    Mono<JsonNode> intercept(Request request, Function<Request, Mono<JsonNode>> next);

    /**
     * Joins interceptors into one.
     *
     * @param interceptors the first sees a request first, and its result last
     * @return an interceptor that runs them all when it is subscribed, and signals what one of them throws
     */
    static Interceptor chain(List<? extends Interceptor> interceptors) {
        Interceptor chain = (request, last) -> Outcomes.defer(() -> last.apply(request));
        for (int i = interceptors.size() - 1; i >= 0; i--) {
            Interceptor outer = Objects.requireNonNull(interceptors.get(i), "interceptor");
            Interceptor rest = chain;
            chain = (request, last) ->
                    Outcomes.defer(() -> outer.intercept(request, next -> rest.intercept(next, last)));
        }
        return chain;
    }

    /** Which way a request travels. */
    enum Direction {
        /** The other side sent it, and this program answers it. */
        INBOUND,
        /** This program sends it. */
        OUTBOUND,
        /** The bridge passes it from an HTTP client to a server. */
        FORWARDED
    }

    /**
     * A request on its way.
     *
     * @param direction which way it travels
     * @param id the id that its sender gave it; changing it has no effect
     * @param method the method's name
     * @param params the parameters, or an empty object if there are none. They may be the caller's own tree, so copy
     *     them to change them
     */
    record Request(Direction direction, JsonNode id, String method, JsonNode params) {

        /**
         * Copies the request.
         *
         * @param changed the parameters to pass on instead
         * @return the same request with those parameters
         */
        public Request withParams(JsonNode changed) {
            return new Request(direction, id, method, Objects.requireNonNull(changed, "params"));
        }
    }
}
