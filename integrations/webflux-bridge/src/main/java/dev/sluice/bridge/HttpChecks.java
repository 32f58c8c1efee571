package dev.sluice.bridge;

import dev.sluice.transport.JsonLines;
import java.util.List;
import org.springframework.http.HttpHeaders;
import org.springframework.http.InvalidMediaTypeException;
import org.springframework.http.MediaType;
import org.springframework.web.reactive.function.server.ServerRequest;

/**
 * Checks that need only the headers. Each throws a {@link Refusal}. Headers are read through {@link
 * ServerRequest.Headers}, since the getters of {@link HttpHeaders} differ in binary form between Spring 6 and 7.
 */
final class HttpChecks {

    private HttpChecks() {}

    /** Against DNS rebinding. The request's URI would not do: a page can change that with X-Forwarded-Host. */
    static void requireAllowedAddress(ServerRequest request, Options options) {
        List<String> hosts = request.headers().header(HttpHeaders.HOST);
        for (String host :
                hosts.isEmpty() ? List.of(String.valueOf(request.uri().getRawAuthority())) : hosts) {
            if (!options.allowedHosts().allows(host)) {
                throw new Refusal(403, "The host " + JsonLines.quote(host) + " is not allowed (allowedHosts)");
            }
        }
        for (String origin : request.headers().header(HttpHeaders.ORIGIN)) {
            if (!options.allowedOrigins().allows(origin)) {
                throw new Refusal(403, "The origin " + JsonLines.quote(origin) + " is not allowed (allowedOrigins)");
            }
        }
    }

    /** This also stops a page's form, which can post to any origin but not with this type. */
    static void requireJsonBody(ServerRequest request) {
        List<MediaType> types = mediaTypes(request, HttpHeaders.CONTENT_TYPE);
        if (types.size() != 1 || !MediaType.APPLICATION_JSON.equalsTypeAndSubtype(types.get(0))) {
            throw new Refusal(415, "Content-Type must be application/json");
        }
    }

    static void requireAccepted(ServerRequest request, List<MediaType> needed) {
        List<MediaType> accepted = mediaTypes(request, HttpHeaders.ACCEPT);
        for (MediaType type : needed) {
            if (!accepted.isEmpty() && !isAccepted(type, accepted)) {
                throw new Refusal(406, "Accept must include " + MediaType.toString(needed));
            }
        }
    }

    static void requireKnownVersion(ServerRequest request) {
        for (String version : request.headers().header(Mcp.VERSION_HEADER)) {
            if (!Mcp.isKnownVersion(version)) {
                throw new Refusal(
                        400,
                        "Unknown MCP-Protocol-Version " + JsonLines.quote(version) + ". Known are "
                                + String.join(", ", Mcp.SESSION_VERSIONS) + " and " + Mcp.STATELESS_VERSION);
            }
        }
    }

    private static boolean isAccepted(MediaType type, List<MediaType> accepted) {
        for (MediaType range : accepted) {
            if (range.includes(type) && range.getQualityValue() > 0) {
                return true;
            }
        }
        return false;
    }

    private static List<MediaType> mediaTypes(ServerRequest request, String header) {
        try {
            return MediaType.parseMediaTypes(request.headers().header(header));
        } catch (InvalidMediaTypeException e) {
            throw new Refusal(400, "The " + header + " header is malformed");
        }
    }
}
