package dev.sluice.mcp;

import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.modern.McpSchema.ListToolsResult;
import io.modelcontextprotocol.modern.client.McpClient;

/** The code of docs/mcp-sdk.md for revision 2026-07-28, here to be compiled. */
final class ModernDocSnippets {

    ListToolsResult client(ServerParameters parameters) {
        try (var transport = new SluiceModernClientTransport(parameters, McpJsonDefaults.getMapper())) {
            return McpClient.sync(transport).build().listTools().list();
        }
    }
}
