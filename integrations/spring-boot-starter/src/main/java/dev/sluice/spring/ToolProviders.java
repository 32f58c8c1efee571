package dev.sluice.spring;

import io.modelcontextprotocol.client.McpAsyncClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.spec.McpSchema.Tool;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.ai.mcp.AsyncMcpToolCallbackProvider;
import org.springframework.ai.mcp.McpToolFilter;
import org.springframework.ai.mcp.McpToolNamePrefixGenerator;
import org.springframework.ai.mcp.SyncMcpToolCallbackProvider;
import org.springframework.ai.mcp.ToolContextToMcpMetaConverter;
import org.springframework.ai.tool.ToolCallback;
import org.springframework.beans.factory.BeanFactory;

/** A {@link ToolCatalog} in the two types that apps inject. Their only public constructors are deprecated. */
@SuppressWarnings("deprecation")
final class ToolProviders {

    private ToolProviders() {}

    static final class Sync extends SyncMcpToolCallbackProvider {

        private final ToolCatalog<McpSyncClient, SyncMcpToolCallbackProvider> catalog;

        Sync(BeanFactory beans, Map<Object, Connection> connections) {
            super(List.of());
            this.catalog = new ToolCatalog<>(
                    beans,
                    McpSyncClient.class,
                    connections,
                    client -> builder()
                            .mcpClients(List.of(client))
                            .toolFilter(filter(beans))
                            .toolNamePrefixGenerator(stableNames(beans))
                            .toolContextToMcpMetaConverter(converter(beans))
                            .build(),
                    SyncMcpToolCallbackProvider::invalidateCache);
        }

        @Override
        public ToolCallback[] getToolCallbacks() {
            return catalog.tools();
        }

        @Override
        public void invalidateCache() {
            catalog.invalidate();
        }
    }

    static final class Async extends AsyncMcpToolCallbackProvider {

        private final ToolCatalog<McpAsyncClient, AsyncMcpToolCallbackProvider> catalog;

        Async(BeanFactory beans, Map<Object, Connection> connections) {
            super(List.of());
            this.catalog = new ToolCatalog<>(
                    beans,
                    McpAsyncClient.class,
                    connections,
                    client -> builder()
                            .mcpClients(List.of(client))
                            .toolFilter(filter(beans))
                            .toolNamePrefixGenerator(stableNames(beans))
                            .toolContextToMcpMetaConverter(converter(beans))
                            .build(),
                    AsyncMcpToolCallbackProvider::invalidateCache);
        }

        @Override
        public ToolCallback[] getToolCallbacks() {
            return catalog.tools();
        }

        @Override
        public void invalidateCache() {
            catalog.invalidate();
        }
    }

    private static McpToolFilter filter(BeanFactory beans) {
        return beans.getBeanProvider(McpToolFilter.class).getIfUnique(() -> (connection, tool) -> true);
    }

    private static ToolContextToMcpMetaConverter converter(BeanFactory beans) {
        return beans.getBeanProvider(ToolContextToMcpMetaConverter.class)
                .getIfUnique(ToolContextToMcpMetaConverter::defaultConverter);
    }

    /** Spring AI's generator renames a tool whose name is taken only the first time that it is asked. */
    private static McpToolNamePrefixGenerator stableNames(BeanFactory beans) {
        McpToolNamePrefixGenerator generator = beans.getBeanProvider(McpToolNamePrefixGenerator.class)
                .getIfUnique(McpToolNamePrefixGenerator::noPrefix);
        Map<Tool, String> names = new ConcurrentHashMap<>();
        return (connection, tool) -> names.computeIfAbsent(tool, first -> generator.prefixedToolName(connection, tool));
    }
}
