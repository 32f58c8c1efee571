package dev.sluice.examples.manual;

import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.stdio.client.StdioClientTransport;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;

public class Greet {
    public static void main(String[] command) {
        var hello = Map.of(
                "protocolVersion", "2025-11-25",
                "capabilities", Map.of(),
                "clientInfo", Map.of("name", "greet", "version", "1"));
        var greet = Map.of("name", "greet", "arguments", Map.of("who", "world"));
        var transport = StdioClientTransport.builder(List.of(command)).build();
        JsonRpcPeer client = JsonRpcPeer.builder(transport).build();
        try {
            JsonNode result = client.start()
                    .then(client.request("initialize", hello, JsonNode.class))
                    .then(client.sendNotification("notifications/initialized", null))
                    .then(client.request("tools/call", greet, JsonNode.class))
                    .block();
            System.out.println(result.at("/content/0/text").asString());
        } finally {
            client.close().block(); // the server and its descendants are gone
        }
    }
}
