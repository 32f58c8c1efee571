package dev.sluice.bridge.internal.sharing;

import dev.sluice.bridge.internal.children.Caller;
import dev.sluice.bridge.internal.children.Child;
import dev.sluice.bridge.internal.children.Message;
import dev.sluice.bridge.internal.protocol.Envelopes;
import dev.sluice.bridge.internal.protocol.Mcp;
import java.util.List;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

/**
 * What a child's answer to {@code server/discover} shows about it.
 *
 * @param newer false for a server that needs {@code initialize}
 * @param versions those that both a newer server and the bridge speak
 */
public record Discovery(boolean newer, List<String> versions) {

    static final Discovery OLDER = new Discovery(false, List.of());

    /** Asks the child. The result is empty if the child exits, or is silent until {@code deadline} emits. */
    public static Mono<Discovery> ask(Child child, Mono<?> deadline) {
        return child.call(Message.ownRequest(Mcp.DISCOVER, Envelopes.statelessParams()), Caller.NONE)
                .timeout(deadline)
                .map(Discovery::read)
                .onErrorComplete();
    }

    public boolean servesStatelessRequests() {
        return versions.contains(Mcp.STATELESS_VERSION);
    }

    private static Discovery read(JsonNode response) {
        JsonNode listed = response.path("result").path("supportedVersions");
        if (listed.isArray()) {
            return new Discovery(true, known(listed));
        }
        int code = Mcp.errorCode(response);
        if (code == Mcp.UNSUPPORTED_VERSION) {
            return new Discovery(true, known(response.path("error").path("data").path("supported")));
        }
        return Mcp.isStatelessError(code) ? new Discovery(true, List.of(Mcp.STATELESS_VERSION)) : OLDER;
    }

    private static List<String> known(JsonNode versions) {
        return versions.valueStream().map(Mcp::text).filter(Mcp::isKnownVersion).toList();
    }
}
