package dev.sluice.mcp;

import io.modelcontextprotocol.server.McpAsyncServerExchange;
import io.modelcontextprotocol.server.McpServerFeatures.AsyncToolSpecification;
import io.modelcontextprotocol.server.McpServerFeatures.SyncToolSpecification;
import io.modelcontextprotocol.server.McpSyncServerExchange;
import io.modelcontextprotocol.spec.McpSchema.CallToolRequest;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.TextContent;
import io.modelcontextprotocol.spec.McpSchema.Tool;
import java.util.Map;
import java.util.function.BiFunction;
import reactor.core.publisher.Mono;

/** Short ways to define and call a tool of the session-based stack that returns one text. */
final class SessionTools {

    private SessionTools() {}

    static SyncToolSpecification sync(String name, BiFunction<McpSyncServerExchange, CallToolRequest, Object> body) {
        return new SyncToolSpecification(tool(name), (exchange, request) -> result(body.apply(exchange, request)));
    }

    static AsyncToolSpecification async(
            String name, BiFunction<McpAsyncServerExchange, CallToolRequest, Mono<?>> body) {
        return new AsyncToolSpecification(
                tool(name), (exchange, request) -> body.apply(exchange, request).map(SessionTools::result));
    }

    static CallToolRequest call(String name, Map<String, Object> arguments) {
        return CallToolRequest.builder(name).arguments(arguments).build();
    }

    static String text(CallToolResult result) {
        return ((TextContent) result.content().get(0)).text();
    }

    private static Tool tool(String name) {
        return Tool.builder(name, Map.of("type", "object")).build();
    }

    private static CallToolResult result(Object text) {
        return CallToolResult.builder().addTextContent(String.valueOf(text)).build();
    }
}
