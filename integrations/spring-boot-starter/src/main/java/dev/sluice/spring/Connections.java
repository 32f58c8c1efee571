package dev.sluice.spring;

import dev.sluice.spring.ServersFile.Use;
import dev.sluice.spring.Settings.Layer;
import dev.sluice.transport.stdio.client.StdioClientTransport;
import dev.sluice.transport.stdio.client.SupervisedTransport;
import io.modelcontextprotocol.json.McpJsonMapper;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.ai.mcp.client.common.autoconfigure.properties.McpStdioClientProperties;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.io.Resource;
import reactor.core.publisher.Mono;

/** The app's stdio connections, made from Spring AI's settings and Sluice's, and closed with the context. */
final class Connections implements ManagedServer.Source, DisposableBean {

    private static final Duration HANDSHAKE_TIMEOUT = Duration.ofSeconds(30);

    private final List<Connection> all = new ArrayList<>();
    private final ConfigurableEnvironment environment;
    private final List<SluiceConnectionCustomizer> customizers;
    private final McpJsonMapper mapper = SdkMappers.forClient();
    private final Instruments instruments;

    Connections(
            McpStdioClientProperties stdio,
            SluiceProperties.Client properties,
            ConfigurableEnvironment environment,
            List<SluiceConnectionCustomizer> customizers,
            Instruments instruments) {
        this.environment = environment;
        this.customizers = customizers;
        this.instruments = instruments;
        Resource location = stdio.getServersConfiguration();
        Map<String, ServerEntry> file = location == null ? Map.of() : ServersFile.read(location, Use.CONNECTIONS);
        // As in Spring AI, a property wins over the file, and the order is that of a HashMap.
        Set<String> names = new HashSet<>();
        names.addAll(file.keySet());
        names.addAll(stdio.getConnections().keySet());
        Map<String, List<Layer<ConnectionProperties>>> own = ownOptions(properties, names);
        Layer<ConnectionProperties> defaults =
                new Layer<>(new Section("sluice.client.defaults"), properties.defaults());

        for (String name : names) {
            Settings<ConnectionProperties> settings = new Settings<>(own.getOrDefault(name, List.of()), defaults);
            boolean fillArgs = settings.get(ConnectionProperties::fillArgs).orElse(false);
            Optional.ofNullable(stdio.getConnections().get(name))
                    .map(given -> command(name, given))
                    .or(() -> Objects.requireNonNull(file.get(name)).command(environment, fillArgs))
                    .ifPresent(command -> all.add(connection(name, command, settings)));
        }
    }

    @Override
    public List<Connection> servers() {
        return all;
    }

    /** Spring AI only begins each close, and begins none if the app failed to start. */
    @Override
    public void destroy() {
        Mono.when(all.stream().map(Connection::closeGracefully).toList()).block();
    }

    /** Two spellings may name one connection. Spring binds the source that takes precedence first. */
    private static Map<String, List<Layer<ConnectionProperties>>> ownOptions(
            SluiceProperties.Client properties, Set<String> names) {
        Map<String, List<Layer<ConnectionProperties>>> own = new HashMap<>();
        properties.connections().forEach((key, options) -> {
            Section section = Use.CONNECTIONS.section(key);
            String name = ServerNames.find(Use.CONNECTIONS.optionsProperty, key, names)
                    .orElseThrow(() -> new SetupException(
                            section.prefix() + " names no stdio connection. "
                                    + (names.isEmpty()
                                            ? "There are none"
                                            : "The connections are " + ServerNames.list(names)),
                            "Use a name from spring.ai.mcp.client.stdio.connections or from the mcpServers file."));
            own.computeIfAbsent(name, first -> new ArrayList<>()).add(new Layer<>(section, options));
        });
        return own;
    }

    private Command command(String name, McpStdioClientProperties.Parameters given) {
        Section section = Section.entry("spring.ai.mcp.client.stdio.connections", name);
        Map<String, String> env = new VariableNames(environment).restore(section, given.env());
        return Command.of(section.prefix(), given.command(), given.args(), env);
    }

    private Connection connection(String name, Command command, Settings<ConnectionProperties> settings) {
        Logger log = LoggerFactory.getLogger("dev.sluice.connection." + name);
        StdioClientTransport.Builder child = command.builder(settings, Command.DEFAULT_MAX_LINE_BYTES, log);
        customizers.forEach(customizer -> customizer.customize(name, child));

        int maxRestarts = settings.get(ConnectionProperties::maxRestarts).orElse(3);
        boolean keepTrying = maxRestarts != 0
                && settings.get(ConnectionProperties::keepTrying).orElse(true);
        SupervisedTransport.Builder supervisor = SupervisedTransport.builder(child::build)
                .logger(log)
                .closeOnShutdown(false)
                .keepTrying(keepTrying)
                .restoreState(settings.get(ConnectionProperties::restoreState).orElse(true));
        settings.set("max-restarts", ConnectionProperties::maxRestarts, supervisor::maxRestarts);
        settings.set("restart-window", ConnectionProperties::restartWindow, supervisor::restartWindow);
        settings.set("restart-delay", ConnectionProperties::restartDelay, supervisor::restartDelay);
        settings.set("handshake-timeout", ConnectionProperties::handshakeTimeout, supervisor::handshakeTimeout);
        settings.set("hang-timeout", ConnectionProperties::hangTimeout, supervisor::hangTimeout);

        Connection.Policy policy = new Connection.Policy(
                settings.get(ConnectionProperties::optional).orElse(false),
                keepTrying,
                settings.get(ConnectionProperties::handshakeTimeout).orElseGet(this::defaultHandshakeTimeout));
        return new Connection(name, policy, supervisor, mapper, instruments);
    }

    /** An app that has raised Spring AI's timeouts for a slow server keeps that time. */
    private Duration defaultHandshakeTimeout() {
        Duration requestTimeout = Binder.get(environment)
                .bind("spring.ai.mcp.client.request-timeout", Duration.class)
                .orElse(Duration.ZERO);
        return requestTimeout.compareTo(HANDSHAKE_TIMEOUT) > 0 ? requestTimeout : HANDSHAKE_TIMEOUT;
    }
}
