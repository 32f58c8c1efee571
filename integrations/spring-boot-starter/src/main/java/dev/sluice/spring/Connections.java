package dev.sluice.spring;

import dev.sluice.mcp.SdkStdio;
import dev.sluice.transport.stdio.client.StdioClientTransport;
import dev.sluice.transport.stdio.client.SupervisedTransport;
import io.modelcontextprotocol.json.McpJsonMapper;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.ai.mcp.client.common.autoconfigure.properties.McpStdioClientProperties;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.core.io.Resource;
import reactor.core.publisher.Mono;

/** The app's stdio connections, made from Spring AI's settings and Sluice's, and closed with the context. */
final class Connections implements DisposableBean {

    private final List<Connection> all = new ArrayList<>();

    Connections(
            McpStdioClientProperties stdio,
            SluiceProperties.Client properties,
            List<SluiceConnectionCustomizer> customizers,
            McpJsonMapper mapper) {
        Map<String, Command> commands = commands(stdio);
        check(properties.defaults(), new Section("sluice.client.defaults"));
        Map<String, ConnectionProperties> own = new HashMap<>();
        properties.connections().forEach((key, options) -> {
            // Two spellings may name one connection. Spring binds the source that takes precedence first.
            own.merge(ConnectionNames.resolve(key, commands.keySet()), options, ConnectionProperties::over);
        });

        commands.forEach((name, command) -> {
            ConnectionProperties options =
                    own.getOrDefault(name, properties.defaults()).over(properties.defaults());
            Section section = ConnectionNames.section(name);
            Logger log = LoggerFactory.getLogger("dev.sluice.connection." + name);
            StdioClientTransport.Builder child = command.builder()
                    .maxLineBytes(SdkStdio.DEFAULT_MAX_LINE_BYTES)
                    .logger(log);
            options.applyTo(child, section);
            customizers.forEach(customizer -> customizer.customize(name, child));
            SupervisedTransport.Builder supervisor =
                    SupervisedTransport.builder(child::build).logger(log).closeOnShutdown(false);
            options.applyTo(supervisor, section);
            all.add(new Connection(name, Boolean.TRUE.equals(options.optional()), supervisor, mapper));
        });
    }

    List<Connection> all() {
        return all;
    }

    /** Spring AI only begins each close, and begins none if the app failed to start. */
    @Override
    public void destroy() {
        Mono.when(all.stream().map(Connection::closeGracefully).toList()).block();
    }

    /** As in Spring AI, a property wins over the file, and the order is that of a {@code HashMap}. */
    private static Map<String, Command> commands(McpStdioClientProperties stdio) {
        Map<String, Command> commands = new HashMap<>();
        Resource file = stdio.getServersConfiguration();
        if (file != null) {
            commands.putAll(ServersFile.read(file));
        }
        stdio.getConnections().forEach((name, given) -> {
            String origin = Section.entry("spring.ai.mcp.client.stdio.connections", name)
                    .prefix();
            commands.put(name, new Command(origin, given.command(), given.args(), given.env()));
        });
        return commands;
    }

    /** Tries options on builders that are thrown away, so that a bad default is not blamed on a connection. */
    private static void check(ConnectionProperties options, Section section) {
        StdioClientTransport.Builder child = StdioClientTransport.builder(List.of("unused"));
        options.applyTo(child, section);
        options.applyTo(SupervisedTransport.builder(child::build), section);
    }
}
