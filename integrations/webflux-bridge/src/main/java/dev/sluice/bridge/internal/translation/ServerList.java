package dev.sluice.bridge.internal.translation;

import tools.jackson.databind.JsonNode;

/** The three lists whose changes a server can announce. */
public enum ServerList {
    TOOLS("tools"),
    PROMPTS("prompts"),
    RESOURCES("resources");

    private final String capability;
    private final String filterKey;
    private final String changedMethod;

    ServerList(String name) {
        this.capability = name;
        this.filterKey = name + "ListChanged";
        this.changedMethod = "notifications/" + name + "/list_changed";
    }

    public String changedMethod() {
        return changedMethod;
    }

    /** The member of a listen's filter that asks for this list's changes. */
    String filterKey() {
        return filterKey;
    }

    boolean isIn(JsonNode filter) {
        return filter.path(filterKey).booleanValue(false);
    }

    boolean isAnnouncedBy(JsonNode serverCapabilities) {
        return serverCapabilities.path(capability).path("listChanged").booleanValue(false);
    }
}
