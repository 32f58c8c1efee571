package dev.sluice.transport.stdio.client.internal.supervision;

import dev.sluice.transport.internal.codec.Envelopes;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** Remembers the caller's {@code initialize} and {@code notifications/initialized}, to repeat them after a restart. */
final class Handshake {

    private volatile @Nullable JsonNode offered;
    private volatile @Nullable JsonNode accepted;
    private volatile @Nullable JsonNode confirmation;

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

    static boolean isSuccess(JsonNode response) {
        return response.has("result") && Envelopes.isAbsent(response.get("error"));
    }
}
