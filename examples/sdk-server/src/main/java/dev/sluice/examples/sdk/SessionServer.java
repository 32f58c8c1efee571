package dev.sluice.examples.sdk;

import dev.sluice.mcp.SluiceServerTransportProvider;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.server.McpServerFeatures.AsyncToolSpecification;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.Tool;
import reactor.core.publisher.Mono;

/** The server for revisions up to 2025-11-25, which begin with {@code initialize}. */
final class SessionServer {

    private SessionServer() {}

    static Mono<Void> start() {
        SluiceServerTransportProvider transport = new SluiceServerTransportProvider(McpJsonDefaults.getMapper());
        McpServer.async(transport)
                .serverInfo(SdkServer.NAME, SdkServer.VERSION)
                .tools(EchoTool.ALL.stream().map(SessionServer::specification).toList())
                .build();
        return transport.outcome();
    }

    private static AsyncToolSpecification specification(EchoTool tool) {
        Tool definition = Tool.builder(tool.name(), tool.inputSchema())
                .description(tool.description())
                .build();
        return new AsyncToolSpecification(
                definition,
                (exchange, request) -> tool.call(request.arguments())
                        .map(text ->
                                CallToolResult.builder().addTextContent(text).build()));
    }
}
