package dev.sluice.bridge.internal.http;

import org.springframework.web.reactive.function.server.RequestPredicate;
import org.springframework.web.reactive.function.server.RequestPredicates;

/** Matches the path of an endpoint. */
public final class HttpPaths {

    private HttpPaths() {}

    /** People type a URL both ways, and WebFlux takes the two for different paths. */
    public static RequestPredicate withOrWithoutSlash(String pattern) {
        RequestPredicate asGiven = RequestPredicates.path(pattern);
        // Nothing may follow a pattern that takes the rest of the path, and such a pattern takes the slash anyway.
        if (pattern.length() <= 1 || pattern.endsWith("**") || pattern.contains("{*")) {
            return asGiven;
        }
        String other = pattern.endsWith("/") ? pattern.substring(0, pattern.length() - 1) : pattern + "/";
        return asGiven.or(RequestPredicates.path(other));
    }
}
