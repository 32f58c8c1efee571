package dev.sluice.mcp;

import dev.sluice.testing.Jvm;
import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.server.McpServer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** A server in a process of its own. Its argument is {@code session}, {@code modern}, or a file that it needs. */
final class ChildServer {

    private static final Map<String, Function<Map<String, Object>, Object>> TOOLS = Map.of(
            "echo", arguments -> arguments.get("text"),
            "env", arguments -> System.getenv((String) arguments.get("name")),
            "pid", arguments -> ProcessHandle.current().pid(),
            "crash", arguments -> crash("out of cheese", 7));

    private ChildServer() {}

    static ServerParameters.Builder parameters(String argument) {
        List<String> command = Jvm.command(ChildServer.class, argument);
        return ServerParameters.builder(command.get(0)).args(command.subList(1, command.size()));
    }

    public static void main(String[] args) {
        if (args[0].equals("modern")) {
            ModernTools tools = new ModernTools();
            TOOLS.forEach((name, body) -> tools.add(name, (notifier, arguments) -> body.apply(arguments)));
            new SluiceModernServerTransport(tools.server(), McpJsonDefaults.getMapper()).start();
        } else if (args[0].equals("session") || Files.exists(Path.of(args[0]))) {
            var server = McpServer.sync(new SluiceServerTransportProvider(McpJsonDefaults.getMapper()));
            TOOLS.forEach((name, body) ->
                    server.tools(SessionTools.sync(name, (exchange, request) -> body.apply(request.arguments()))));
            server.build();
        } else {
            crash("no settings file", 3);
        }
    }

    private static Object crash(String lastWords, int exitCode) {
        System.err.println(lastWords);
        Runtime.getRuntime().halt(exitCode);
        throw new AssertionError();
    }
}
