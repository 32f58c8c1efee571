package dev.sluice.spring;

import dev.sluice.spring.ServersFile.Use;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.core.env.ConfigurableEnvironment;
import tools.jackson.databind.JsonNode;

/** One server of the {@code mcpServers} file. No message quotes a value, which may be a secret. */
final class ServerEntry {

    private static final Logger log = LoggerFactory.getLogger(ServerEntry.class);
    private static final List<String> URL_KEYS = List.of("url", "httpUrl", "serverUrl");
    private static final Set<String> KNOWN_KEYS = Set.of(
            "command", "args", "env", "cwd", "envFile", "disabled", "enabled", "type", "transportType", "description");
    private static final Set<String> BRIDGE_KEYS = Set.of("includeTools", "excludeTools", "disabledTools");

    private final String origin;
    private final String name;
    private final JsonNode server;
    private final Use use;

    ServerEntry(JsonFile file, String name, JsonNode server, Use use) {
        this.origin = file + ": the server " + JsonFile.quote(name);
        this.name = name;
        this.server = server;
        this.use = use;
        if (!server.isObject()) {
            throw refusal("is not an object");
        }
    }

    /** Gives what to launch, or nothing for an entry that is disabled or remote. */
    Optional<Command> command(ConfigurableEnvironment properties, boolean fillArgs) {
        if (flag("disabled", false) || !flag("enabled", true)) {
            log.info("{} is disabled, and is not launched", origin);
            return Optional.empty();
        }
        if (!server.hasNonNull("command") && URL_KEYS.stream().anyMatch(server::has)) {
            log.warn("{} is remote, and is skipped. {}", origin, use.remoteAdvice);
            return Optional.empty();
        }
        warnOfIgnoredKeys();
        Placeholders placeholders = new Placeholders(properties, origin);
        Map<String, String> env = env(placeholders);
        List<String> argv = new ArrayList<>();
        argv.add(inHome(placeholders.fill("\"command\"", text("command").orElse(""))));
        List<String> args = texts("args", "argument").orElse(List.of());
        for (int i = 0; i < args.size(); i++) {
            String where = "argument " + (i + 1);
            argv.add(
                    fillArgs
                            ? placeholders.fill(where, args.get(i))
                            : placeholders.fillArgument(
                                    where, args.get(i), use.section(name).property("fill-args")));
        }
        return Optional.of(
                new Command(origin, argv, env, path("cwd", placeholders).orElse(null)));
    }

    /** The only tools that Gemini would use. */
    Optional<List<String>> shownTools() {
        return texts("includeTools", "the included tool");
    }

    /** The tools that Gemini, or an editor of Cline's family, would leave out. */
    List<String> hiddenTools() {
        return Stream.of("excludeTools", "disabledTools")
                .flatMap(key -> texts(key, "the hidden tool").orElse(List.of()).stream())
                .toList();
    }

    private void warnOfIgnoredKeys() {
        List<String> ignored = server.propertyNames().stream()
                .filter(key -> !KNOWN_KEYS.contains(key) && !(use == Use.BRIDGES && BRIDGE_KEYS.contains(key)))
                .toList();
        if (!ignored.isEmpty()) {
            log.warn("{} has keys that are ignored: {}", origin, ServerNames.list(ignored));
        }
    }

    /** As in VS Code, {@code env} overrides the {@code envFile}, and a null in it takes a variable away. */
    private Map<String, String> env(Placeholders placeholders) {
        if (server.hasNonNull("env") && !server.path("env").isObject()) {
            throw refusal("has an \"env\" that is not an object");
        }
        Map<String, String> env = new LinkedHashMap<>();
        path("envFile", placeholders).ifPresent(file -> env.putAll(EnvFile.read(file, origin)));
        for (Map.Entry<String, JsonNode> variable : server.path("env").properties()) {
            String where = "the variable " + JsonFile.quote(variable.getKey());
            if (variable.getValue().isNull()) {
                env.remove(variable.getKey());
            } else {
                env.put(variable.getKey(), placeholders.fill(where, string(where, variable.getValue())));
            }
        }
        return env;
    }

    private Optional<Path> path(String key, Placeholders placeholders) {
        try {
            return text(key)
                    .flatMap(value -> placeholders.fillOrIgnore(JsonFile.quote(key), value))
                    .filter(value -> !value.isBlank())
                    .map(value -> Path.of(inHome(value)));
        } catch (InvalidPathException quotesTheValue) {
            throw new SetupException(
                    origin + " needs a path for " + JsonFile.quote(key) + ": " + quotesTheValue.getReason(),
                    "Correct it.");
        }
    }

    private static String inHome(String path) {
        return path.equals("~") || path.startsWith("~/") || path.startsWith("~\\")
                ? System.getProperty("user.home") + path.substring(1)
                : path;
    }

    private boolean flag(String key, boolean ifMissing) {
        JsonNode value = server.path(key);
        if (!server.hasNonNull(key)) {
            return ifMissing;
        }
        if (!value.isString() || !value.stringValue().matches("(?i)true|false")) {
            throw new SetupException(origin + " needs true or false for " + JsonFile.quote(key), "Correct it.");
        }
        return Boolean.parseBoolean(value.stringValue());
    }

    private Optional<String> text(String key) {
        return server.hasNonNull(key) ? Optional.of(string(JsonFile.quote(key), server.path(key))) : Optional.empty();
    }

    private Optional<List<String>> texts(String key, String item) {
        if (!server.hasNonNull(key)) {
            return Optional.empty();
        }
        if (!server.path(key).isArray()) {
            throw refusal("has " + JsonFile.quote(key) + " that are not an array");
        }
        List<String> texts = new ArrayList<>();
        for (JsonNode value : server.path(key)) {
            texts.add(string(item + " " + (texts.size() + 1), value));
        }
        return Optional.of(texts);
    }

    private String string(String what, JsonNode value) {
        if (!value.isString()) {
            throw refusal("needs a string for " + what);
        }
        return value.stringValue();
    }

    private SetupException refusal(String problem) {
        return new SetupException(origin + " " + problem, ServersFile.SHAPE);
    }
}
