package dev.sluice.examples.bridge;

import dev.sluice.bridge.McpBridge;
import dev.sluice.transport.JsonLines;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** The command line. */
record Arguments(
        int port, List<String> command, Map<String, String> environment, List<Consumer<McpBridge.Builder>> options) {

    static final String USAGE = """
            Usage: java -jar bridge.jar --port N [OPTION...] -- COMMAND [ARG...]
            Serves the stdio MCP server COMMAND at http://127.0.0.1:N/mcp. Port 0 picks a free one.

              --env NAME               pass this environment variable on to the server; repeatable
              --allowed-hosts A,B      the Host values to accept (localhost,127.0.0.1,[::1])
              --allowed-origins A,B    the Origin values to accept (those hosts, on any port)
              --max-children N         how many server processes may run (100)
              --idle-timeout SECONDS   how long one may go unused (900)
            """;

    /** Throws an {@link IllegalArgumentException} that says what is wrong. */
    static Arguments parse(List<String> args) {
        int separator = args.indexOf("--");
        if (separator < 0
                || separator == args.size() - 1
                || args.get(separator + 1).isBlank()) {
            throw new IllegalArgumentException("the server's command is missing; it goes after --");
        }
        int port = -1;
        Map<String, String> environment = new HashMap<>();
        List<Consumer<McpBridge.Builder>> options = new ArrayList<>();
        Deque<String> words = new ArrayDeque<>(args.subList(0, separator));
        while (!words.isEmpty()) {
            String[] parts = words.remove().split("=", 2);
            String name = parts[0];
            String value = parts.length == 2 ? parts[1] : words.isEmpty() ? "" : words.remove();
            switch (name) {
                case "--port" -> port = number(name, value, 0, 65_535);
                case "--env" -> environment.put(value, variable(value));
                case "--allowed-hosts" -> options.add(bridge -> bridge.allowedHosts(list(value)));
                case "--allowed-origins" -> options.add(bridge -> bridge.allowedOrigins(list(value)));
                case "--max-children" -> options.add(bridge -> bridge.maxChildren(positive(name, value)));
                case "--idle-timeout" ->
                    options.add(bridge -> bridge.idleTimeout(Duration.ofSeconds(positive(name, value))));
                default -> throw new IllegalArgumentException("unknown option " + JsonLines.quote(name));
            }
        }
        if (port < 0) {
            throw new IllegalArgumentException("--port is missing");
        }
        return new Arguments(port, args.subList(separator + 1, args.size()), environment, options);
    }

    /** Takes a name and not a value, which would show in the list of processes. */
    private static String variable(String name) {
        if (name.isEmpty() || name.contains("=")) {
            throw new IllegalArgumentException("--env takes a name alone; set the variable in the environment");
        }
        String value = System.getenv(name);
        if (value == null) {
            throw new IllegalArgumentException("the variable " + JsonLines.quote(name) + " is not set");
        }
        return value;
    }

    private static List<String> list(String value) {
        return value.isBlank() ? List.of() : List.of(value.split(","));
    }

    private static int positive(String name, String value) {
        return number(name, value, 1, 999_999_999);
    }

    private static int number(String name, String value, int min, int max) {
        int number = value.matches("[0-9]{1,9}") ? Integer.parseInt(value) : -1;
        if (number < min || number > max) {
            throw new IllegalArgumentException(
                    name + " takes a whole number from " + min + " to " + max + ", not " + JsonLines.quote(value));
        }
        return number;
    }
}
