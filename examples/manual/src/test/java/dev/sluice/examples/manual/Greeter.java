package dev.sluice.examples.manual;

import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.stdio.server.StdioServerTransport;
import java.util.List;
import java.util.Map;
import reactor.core.publisher.Mono;

public class Greeter {
    record ToolCall(String name, Map<String, String> arguments) {}

    public static void main(String[] args) {
        var hello = Map.of(
                "protocolVersion", "2025-11-25",
                "capabilities", Map.of("tools", Map.of()),
                "serverInfo", Map.of("name", "greeter", "version", "1"));
        var tools = Map.of("tools", List.of(Map.of("name", "greet", "inputSchema", Map.of("type", "object"))));
        JsonRpcPeer server = JsonRpcPeer.builder(StdioServerTransport.builder().build())
                .onRequest("initialize", Object.class, (params, call) -> Mono.just(hello))
                .onRequest("tools/list", Object.class, (params, call) -> Mono.just(tools))
                .onRequest("tools/call", ToolCall.class, (tool, call) -> {
                    String text = "Hello, " + tool.arguments().get("who");
                    return Mono.just(Map.of("content", List.of(Map.of("type", "text", "text", text))));
                })
                .build();
        server.serve().block(); // until input has ended and every request is answered
    }
}
