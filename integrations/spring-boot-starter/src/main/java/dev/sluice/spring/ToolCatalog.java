package dev.sluice.spring;

import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.ai.tool.ToolCallback;
import org.springframework.ai.tool.ToolCallbackProvider;
import org.springframework.ai.tool.support.ToolUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.core.ResolvableType;

/**
 * The tools of the app's clients as they are now. Spring AI copies the list of clients once, and fails for all if one
 * fails. Here each client has one of Spring AI's providers to itself, so a connection that is down costs only its own.
 *
 * @param <C> the type of client
 * @param <P> the type of Spring AI's provider for it
 */
final class ToolCatalog<C, P extends ToolCallbackProvider> {

    private static final Logger log = LoggerFactory.getLogger(ToolCatalog.class);

    private final List<List<C>> clientLists;
    private final Map<Object, Connection> connections;
    private final Function<C, P> newProvider;
    private final Consumer<P> invalidate;
    private final Map<C, P> providers = new ConcurrentHashMap<>();
    private final Set<Connection> leftOut = ConcurrentHashMap.newKeySet();

    /** The map gives the connection of each client that is the starter's. */
    ToolCatalog(
            BeanFactory beans,
            Class<C> clientType,
            Map<Object, Connection> connections,
            Function<C, P> newProvider,
            Consumer<P> invalidate) {
        this.clientLists =
                beans.<List<C>>getBeanProvider(ResolvableType.forClassWithGenerics(List.class, clientType)).stream()
                        .toList();
        this.connections = connections;
        this.newProvider = newProvider;
        this.invalidate = invalidate;
    }

    ToolCallback[] tools() {
        List<ToolCallback> tools = clientLists.stream()
                .flatMap(List::stream)
                .flatMap(this::toolsOf)
                .toList();
        List<String> repeated = ToolUtils.getDuplicateToolNames(tools);
        if (!repeated.isEmpty()) {
            throw new IllegalStateException("Several MCP tools are named " + ServerNames.list(repeated)
                    + ". Tell them apart with a McpToolNamePrefixGenerator, or drop some with a McpToolFilter");
        }
        return tools.toArray(ToolCallback[]::new);
    }

    void invalidate() {
        providers.values().forEach(invalidate);
    }

    private Stream<ToolCallback> toolsOf(C client) {
        P provider = providers.computeIfAbsent(client, newProvider);
        Connection connection = connections.get(client);
        if (connection == null) {
            return Stream.of(provider.getToolCallbacks());
        }
        if (connection.state() == ManagedServer.State.FAILED) {
            invalidate.accept(provider);
        }
        try {
            ToolCallback[] tools = provider.getToolCallbacks();
            leftOut.remove(connection);
            return Stream.of(tools);
        } catch (RuntimeException failure) {
            if (leftOut.add(connection)) {
                log.warn(
                        "The tools of the MCP connection {} are left out until it can list them: {}",
                        JsonFile.quote(connection.name()),
                        ConnectionStart.reason(failure));
            }
            return Stream.empty();
        }
    }
}
