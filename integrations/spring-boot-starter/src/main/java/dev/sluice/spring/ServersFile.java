package dev.sluice.spring;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.springframework.core.io.Resource;
import tools.jackson.databind.JsonNode;

/**
 * The {@code mcpServers} file. Spring AI's own reader takes the first key of the file whatever its name, refuses an
 * unknown key in one release and not in the next, and names neither the file nor the server in its errors.
 */
final class ServersFile {

    static final String SHAPE = "Write it as {\"mcpServers\": {\"NAME\": {\"command\": \"PROGRAM\", \"args\":"
            + " [\"ARGUMENT\"], \"env\": {\"VARIABLE\": \"VALUE\"}}}}.";

    /** Where editors keep their servers: most of them, VS Code's mcp.json, and its settings.json. */
    private static final List<String> PLACES = List.of("/mcpServers", "/servers", "/mcp/servers");

    /** What the servers are read for, which decides the properties that a message names. */
    enum Use {
        CONNECTIONS(
                "spring.ai.mcp.client.stdio.servers-configuration",
                "sluice.client.connections",
                "It belongs under spring.ai.mcp.client.streamable-http.connections, or under"
                        + " spring.ai.mcp.client.sse.connections"),
        BRIDGES(
                "sluice.bridge.servers-configuration",
                "sluice.bridge.servers",
                "It needs no bridge: give its URL to the clients themselves");

        final String fileProperty;
        final String optionsProperty;
        final String remoteAdvice;

        Use(String fileProperty, String optionsProperty, String remoteAdvice) {
            this.fileProperty = fileProperty;
            this.optionsProperty = optionsProperty;
            this.remoteAdvice = remoteAdvice;
        }

        /** The section of one server's own options. */
        Section section(String name) {
            return Section.entry(optionsProperty, name);
        }
    }

    private ServersFile() {}

    /** Gives every entry, also those that are not to be launched, since a property may still name them. */
    static Map<String, ServerEntry> read(Resource resource, Use use) {
        JsonFile file = new JsonFile(resource, use.fileProperty);
        Map<String, ServerEntry> entries = new LinkedHashMap<>();
        for (Map.Entry<String, JsonNode> server : servers(file).properties()) {
            entries.put(server.getKey(), new ServerEntry(file, server.getKey(), server.getValue(), use));
        }
        return entries;
    }

    private static JsonNode servers(JsonFile file) {
        JsonNode root = file.read();
        JsonNode servers = PLACES.stream()
                .map(root::at)
                .filter(place -> !place.isMissingNode())
                .findFirst()
                // What Spring AI would read, so that a file that worked goes on working.
                .or(() -> root.valueStream().findFirst())
                .orElse(root.path("mcpServers"));
        if (!root.isObject() || !servers.isObject() || servers.path("command").isString()) {
            throw new SetupException(file + " has no \"mcpServers\" object", SHAPE);
        }
        return servers;
    }
}
