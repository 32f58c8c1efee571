package dev.sluice.transport.stdio.client.internal.supervision;

import dev.sluice.transport.internal.codec.Envelopes;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** What the caller has asked its server to remember, so that a fresh child can be asked the same. */
final class ServerState {

    private static final String SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId";

    private static final class Listen {

        final JsonNode request;
        boolean acknowledged;

        Listen(JsonNode request) {
            this.request = request;
        }
    }

    private final boolean enabled;
    private final Map<String, JsonNode> settings = new LinkedHashMap<>();
    private final Map<Object, Listen> listens = new LinkedHashMap<>();

    /** If it is not enabled, it remembers nothing. */
    ServerState(boolean enabled) {
        this.enabled = enabled;
    }

    /** Returns a copy of a request whose success must be remembered, and otherwise null. */
    @Nullable
    JsonNode copyIfSetting(String method, JsonNode request) {
        return enabled
                        && List.of("logging/setLevel", "resources/subscribe", "resources/unsubscribe")
                                .contains(method)
                ? request.deepCopy()
                : null;
    }

    synchronized void succeeded(JsonNode request) {
        String method = request.path("method").asString("");
        String what = method.startsWith("logging/")
                ? "level"
                : "uri " + request.path("params").path("uri").asString("");
        if (method.equals("resources/unsubscribe")) {
            settings.remove(what);
        } else {
            settings.put(what, request);
        }
    }

    /** Returns true if this is a listen request that will outlive its child. */
    boolean keepsOpen(String method, JsonNode request) {
        Object key = Envelopes.key(request.get("id"));
        if (!enabled || key == null || !method.equals(Envelopes.LISTEN)) {
            return false;
        }
        synchronized (this) {
            listens.put(key, new Listen(request.deepCopy()));
        }
        return true;
    }

    /** Returns whether the id was that of an open listen request. */
    boolean endListen(@Nullable JsonNode id) {
        if (!enabled) {
            return false;
        }
        synchronized (this) {
            return listens.remove(Envelopes.key(id)) != null;
        }
    }

    /**
     * Takes a child's acknowledgement of a listen request. The caller gets only the first. In place of a later one it is
     * told that the lists to which it listens may have changed.
     */
    synchronized List<JsonNode> acknowledged(JsonNode notification) {
        JsonNode params = notification.path("params");
        JsonNode id = params.path("_meta").path(SUBSCRIPTION);
        Listen listen = listens.get(Envelopes.key(id));
        if (listen == null || !listen.acknowledged) {
            if (listen != null) {
                listen.acknowledged = true;
            }
            return List.of(notification);
        }
        List<JsonNode> changes = new ArrayList<>();
        for (String list : Handshake.LISTS) {
            if (params.path("notifications").path(list + "ListChanged").booleanValue(false)) {
                ObjectNode change = Envelopes.call(null, "notifications/" + list + "/list_changed", null);
                change.putObject("params").putObject("_meta").set(SUBSCRIPTION, id);
                changes.add(change);
            }
        }
        return changes;
    }

    synchronized List<JsonNode> settings() {
        return List.copyOf(settings.values());
    }

    synchronized List<JsonNode> listens() {
        return listens.values().stream().map(listen -> listen.request).toList();
    }
}
