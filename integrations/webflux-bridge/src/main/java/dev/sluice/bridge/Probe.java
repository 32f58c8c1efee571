package dev.sluice.bridge;

import java.util.List;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

/**
 * What {@code server/discover} showed about the server.
 *
 * @param stateless false for a server that needs {@code initialize}
 * @param versions those that both the server and the bridge speak
 */
record Probe(boolean stateless, List<String> versions) {

    static final Probe OLDER = new Probe(false, List.of());

    /** Never fails: older servers refuse the question, ignore it or exit on it. */
    static Mono<Probe> of(SharedChild child, Options options) {
        return child.ask(Mcp.ownRequest("server/discover"))
                .timeout(options.probeTimeout())
                .map(Probe::read)
                .onErrorReturn(OLDER);
    }

    private static Probe read(JsonNode response) {
        JsonNode listed = response.path("result").path("supportedVersions");
        if (listed.isArray()) {
            return new Probe(true, known(listed));
        }
        int code = Mcp.errorCode(response);
        if (code == Mcp.UNSUPPORTED_VERSION) {
            return new Probe(true, known(response.path("error").path("data").path("supported")));
        }
        return Mcp.isStatelessError(code) ? new Probe(true, List.of(Mcp.STATELESS_VERSION)) : OLDER;
    }

    private static List<String> known(JsonNode versions) {
        return versions.valueStream().map(Mcp::text).filter(Mcp::isKnownVersion).toList();
    }
}
