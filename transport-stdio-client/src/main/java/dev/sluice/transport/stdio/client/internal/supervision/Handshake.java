package dev.sluice.transport.stdio.client.internal.supervision;

import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.codec.Envelopes;
import dev.sluice.transport.internal.text.SafeText;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;

/** Remembers the caller's {@code initialize} and {@code notifications/initialized}, to repeat them after a restart. */
final class Handshake {

    static final List<String> LISTS = List.of("tools", "prompts", "resources");

    private volatile @Nullable JsonNode offered;
    private volatile @Nullable JsonNode accepted;
    private volatile @Nullable JsonNode confirmation;
    private volatile JsonNode result = JsonNodeFactory.instance.missingNode();

    void sent(String method, JsonNode message) {
        if (method.equals(Envelopes.INITIALIZE)) {
            offered = message.deepCopy();
        } else if (method.equals("notifications/initialized")) {
            confirmation = message.deepCopy();
        }
    }

    void answered(String method, JsonNode response) {
        if (method.equals(Envelopes.INITIALIZE) && isSuccess(response)) {
            accepted = offered;
            result = response.path("result").deepCopy();
        }
    }

    /** The {@code initialize} that went through, if one did. */
    @Nullable
    JsonNode request() {
        return accepted;
    }

    @Nullable
    JsonNode confirmation() {
        return confirmation;
    }

    /** Throws unless a fresh child's response lets the caller go on as before. */
    void check(JsonNode response) {
        if (!isSuccess(response)) {
            throw new TransportException("It refused the repeated initialize: "
                    + SafeText.quote(response.path("error").path("message").asString("")));
        }
        String agreed = result.path("protocolVersion").asString("");
        String offeredNow = response.path("result").path("protocolVersion").asString("");
        if (!offeredNow.equals(agreed)) {
            throw new TransportException("It refused the repeated initialize: it chose the revision "
                    + SafeText.quote(offeredNow) + ", and the first child " + SafeText.quote(agreed));
        }
    }

    /** Tells the caller that each list may have changed, where the server has declared such a notification. */
    List<JsonNode> listChanges() {
        return LISTS.stream()
                .filter(list -> confirmation != null
                        && result.path("capabilities")
                                .path(list)
                                .path("listChanged")
                                .booleanValue(false))
                .<JsonNode>map(list -> Envelopes.call(null, "notifications/" + list + "/list_changed", null))
                .toList();
    }

    static boolean isSuccess(JsonNode response) {
        return response.has("result") && Envelopes.isAbsent(response.get("error"));
    }
}
