package dev.sluice.mcp;

import io.modelcontextprotocol.modern.McpSchema.CallToolOutcome;
import io.modelcontextprotocol.modern.McpSchema.CallToolResult;
import io.modelcontextprotocol.modern.McpSchema.Implementation;
import io.modelcontextprotocol.modern.McpSchema.TextContent;
import io.modelcontextprotocol.modern.McpSchema.Tool;
import io.modelcontextprotocol.modern.server.McpRequestContext;
import io.modelcontextprotocol.modern.server.McpServer;
import io.modelcontextprotocol.modern.server.McpSyncNotifier;
import io.modelcontextprotocol.modern.server.McpSyncResponse;
import io.modelcontextprotocol.modern.server.feature.McpChangeFeed;
import io.modelcontextprotocol.modern.server.feature.McpSyncTool;
import io.modelcontextprotocol.modern.server.feature.McpSyncToolRepository;
import io.modelcontextprotocol.modern.server.feature.ToolsFeature;
import io.modelcontextprotocol.modern.server.feature.ToolsPage;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.BiFunction;

/** Builds a server of revision 2026-07-28 from sync tools that each return one text. */
final class ModernTools implements McpSyncToolRepository {

    /** The SDK checks a parameter that is mirrored in a header, unless its transport says that it has none. */
    private static final Map<String, Object> SCHEMA = Map.of(
            "type", "object", "properties", Map.of("region", Map.of("type", "string", "x-mcp-header", "Region")));

    final McpChangeFeed changes = new McpChangeFeed();
    private final Map<String, McpSyncTool> tools = new LinkedHashMap<>();

    static String text(CallToolResult result) {
        return ((TextContent) result.content().get(0)).text();
    }

    ModernTools add(String name, BiFunction<McpSyncNotifier, Map<String, Object>, Object> body) {
        McpSyncTool.Handler handler = (context, request) ->
                McpSyncResponse.streaming(notifier -> result(body.apply(notifier, request.arguments())));
        tools.put(name, McpSyncTool.of(Tool.builder(name, SCHEMA).build(), handler));
        return this;
    }

    McpServer server() {
        return McpServer.builder()
                .serverInfo(Implementation.builder("test", "1").build())
                .feature(ToolsFeature.ofSync(this))
                .subscriptions(changes)
                .build();
    }

    @Override
    public ToolsPage list(McpRequestContext context, String cursor) {
        return ToolsPage.of(tools.values().stream().map(McpSyncTool::definition).toList());
    }

    @Override
    public McpSyncTool find(McpRequestContext context, String name) {
        return tools.get(name);
    }

    private static CallToolOutcome result(Object text) {
        return CallToolResult.builder()
                .addContent(TextContent.builder(String.valueOf(text)).build())
                .build();
    }
}
