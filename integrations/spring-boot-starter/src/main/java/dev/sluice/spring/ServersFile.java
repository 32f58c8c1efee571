package dev.sluice.spring;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.core.io.Resource;
import tools.jackson.databind.JsonNode;

/**
 * The {@code mcpServers} file. Spring AI's own reader takes the first key of the file whatever its name, refuses an
 * unknown key in one release and not in the next, and names neither the file nor the server in its errors.
 */
final class ServersFile {

    private static final Logger log = LoggerFactory.getLogger(ServersFile.class);
    private static final Set<String> KNOWN_KEYS = Set.of("command", "args", "env", "type");
    private static final String SHAPE = "Write it as {\"mcpServers\": {\"NAME\": {\"command\": \"PROGRAM\", \"args\":"
            + " [\"ARGUMENT\"], \"env\": {\"VARIABLE\": \"VALUE\"}}}}.";

    private ServersFile() {}

    static Map<String, Command> read(Resource resource) {
        JsonFile file = new JsonFile(resource);
        Map<String, Command> commands = new LinkedHashMap<>();
        for (Map.Entry<String, JsonNode> server : servers(file).properties()) {
            String origin = file + ": the server " + JsonFile.quote(server.getKey());
            commands.put(server.getKey(), command(origin, server.getValue()));
        }
        return commands;
    }

    private static JsonNode servers(JsonFile file) {
        JsonNode root = file.read();
        JsonNode servers = root.has("mcpServers") ? root.path("mcpServers") : root.path("servers");
        if (servers.isMissingNode() && root.isObject() && !root.isEmpty()) {
            // What Spring AI would read, so that a file that worked goes on working.
            servers = root.values().iterator().next();
        }
        if (!servers.isObject() || servers.path("command").isString()) {
            throw new SetupException(file + " has no \"mcpServers\" object", SHAPE);
        }
        return servers;
    }

    private static Command command(String origin, JsonNode server) {
        if (!server.isObject()) {
            throw new SetupException(origin + " is not an object", SHAPE);
        }
        if (server.has("url") && !server.has("command")) {
            throw new SetupException(
                    origin + " has a \"url\", but this file is for stdio servers",
                    "Move it to spring.ai.mcp.client.streamable-http.connections.");
        }
        List<String> unknown = server.propertyNames().stream()
                .filter(key -> !KNOWN_KEYS.contains(key))
                .map(JsonFile::quote)
                .toList();
        if (!unknown.isEmpty()) {
            log.warn("{} has keys that are ignored: {}", origin, String.join(", ", unknown));
        }
        String program = server.hasNonNull("command") ? text(origin, "\"command\"", server.path("command")) : null;
        return new Command(origin, program, args(origin, server), env(origin, server));
    }

    private static List<String> args(String origin, JsonNode server) {
        if (server.hasNonNull("args") && !server.path("args").isArray()) {
            throw new SetupException(origin + " has \"args\" that are not an array", SHAPE);
        }
        List<String> args = new ArrayList<>();
        for (JsonNode arg : server.path("args")) {
            args.add(text(origin, "argument " + (args.size() + 1), arg));
        }
        return args;
    }

    private static Map<String, String> env(String origin, JsonNode server) {
        if (server.hasNonNull("env") && !server.path("env").isObject()) {
            throw new SetupException(origin + " has an \"env\" that is not an object", SHAPE);
        }
        Map<String, String> env = new LinkedHashMap<>();
        for (Map.Entry<String, JsonNode> variable : server.path("env").properties()) {
            String what = "the variable " + JsonFile.quote(variable.getKey());
            env.put(variable.getKey(), text(origin, what, variable.getValue()));
        }
        return env;
    }

    private static String text(String origin, String what, JsonNode value) {
        if (!value.isString()) {
            throw new SetupException(origin + " needs a string for " + what, SHAPE);
        }
        return value.stringValue();
    }
}
