package dev.sluice.examples.sdk;

import dev.sluice.mcp.SluiceModernServerTransport;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.modern.McpSchema.CallToolOutcome;
import io.modelcontextprotocol.modern.McpSchema.CallToolResult;
import io.modelcontextprotocol.modern.McpSchema.Implementation;
import io.modelcontextprotocol.modern.McpSchema.TextContent;
import io.modelcontextprotocol.modern.McpSchema.Tool;
import io.modelcontextprotocol.modern.server.McpAsyncResponse;
import io.modelcontextprotocol.modern.server.McpRequestContext;
import io.modelcontextprotocol.modern.server.McpServer;
import io.modelcontextprotocol.modern.server.feature.McpAsyncTool;
import io.modelcontextprotocol.modern.server.feature.McpAsyncToolRepository;
import io.modelcontextprotocol.modern.server.feature.ToolsFeature;
import io.modelcontextprotocol.modern.server.feature.ToolsPage;
import java.util.LinkedHashMap;
import java.util.Map;
import reactor.core.publisher.Mono;

/** The server for revision 2026-07-28, which has no handshake: the SDK refuses {@code initialize}. */
final class ModernServer implements McpAsyncToolRepository {

    private final Map<String, McpAsyncTool> tools = new LinkedHashMap<>();

    private ModernServer() {
        for (EchoTool tool : EchoTool.ALL) {
            Tool definition = Tool.builder(tool.name(), tool.inputSchema())
                    .description(tool.description())
                    .build();
            McpAsyncTool.Handler handler =
                    (context, request) -> tool.call(request.arguments()).map(ModernServer::response);
            tools.put(tool.name(), McpAsyncTool.of(definition, handler));
        }
    }

    static Mono<Void> start() {
        McpServer server = McpServer.builder()
                .serverInfo(Implementation.builder(SdkServer.NAME, SdkServer.VERSION)
                        .build())
                .feature(ToolsFeature.ofAsync(new ModernServer()))
                .build();
        SluiceModernServerTransport transport = new SluiceModernServerTransport(server, McpJsonDefaults.getMapper());
        return transport.start().then(transport.outcome());
    }

    @Override
    public Mono<ToolsPage> list(McpRequestContext context, String cursor) {
        return Mono.just(ToolsPage.of(
                tools.values().stream().map(McpAsyncTool::definition).toList()));
    }

    @Override
    public Mono<McpAsyncTool> find(McpRequestContext context, String name) {
        return Mono.justOrEmpty(tools.get(name));
    }

    private static McpAsyncResponse<CallToolOutcome> response(String text) {
        return McpAsyncResponse.result(CallToolResult.builder()
                .addContent(TextContent.builder(text).build())
                .build());
    }
}
