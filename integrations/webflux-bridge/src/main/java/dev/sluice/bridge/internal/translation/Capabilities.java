package dev.sluice.bridge.internal.translation;

import dev.sluice.bridge.internal.protocol.Envelopes;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Cuts capabilities down to those that survive a translation. One that is not known to survive is left out. */
final class Capabilities {

    /** MCP Apps. It needs nothing but resources and {@code _meta}, which are the same in both eras. */
    private static final String APPS_EXTENSION = "io.modelcontextprotocol/ui";

    private Capabilities() {}

    /**
     * What a server of one era can offer a client of the other.
     *
     * @param withLogging a log message does not say whose call it belongs to, so this needs a child with one client
     */
    static ObjectNode ofServer(JsonNode declared, boolean withLogging) {
        ObjectNode kept = only(declared, "tools", "prompts", "resources", "completions");
        return withLogging ? kept.setAll(only(declared, "logging")) : kept;
    }

    /** What an older client can do for a newer server. The newer revision has no notice of changed roots. */
    static ObjectNode ofClient(JsonNode declared) {
        ObjectNode kept = only(declared, "sampling", "elicitation");
        if (declared.hasNonNull("roots")) {
            kept.putObject("roots");
        }
        return kept;
    }

    static boolean allowSubscriptions(JsonNode serverCapabilities) {
        return serverCapabilities.path("resources").path("subscribe").booleanValue(false);
    }

    private static ObjectNode only(JsonNode declared, String... names) {
        ObjectNode kept = Envelopes.shallowCopy(declared).retain(names);
        kept.removeIf(value -> !value.isObject());
        if (declared.path("extensions").get(APPS_EXTENSION) instanceof ObjectNode settings) {
            kept.putObject("extensions").set(APPS_EXTENSION, settings);
        }
        return kept;
    }
}
