package dev.sluice.mcp;

import static dev.sluice.mcp.SessionTools.call;
import static dev.sluice.mcp.SessionTools.text;
import static dev.sluice.mcp.Wire.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.NodePackages;
import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.spec.McpSchema.CallToolRequest;
import io.modelcontextprotocol.spec.McpSchema.ClientCapabilities;
import io.modelcontextprotocol.spec.McpSchema.CreateMessageResult;
import io.modelcontextprotocol.spec.McpSchema.GetPromptRequest;
import io.modelcontextprotocol.spec.McpSchema.Prompt;
import io.modelcontextprotocol.spec.McpSchema.Resource;
import io.modelcontextprotocol.spec.McpSchema.Role;
import io.modelcontextprotocol.spec.McpSchema.Root;
import io.modelcontextprotocol.spec.McpSchema.TextContent;
import io.modelcontextprotocol.spec.McpSchema.TextResourceContents;
import io.modelcontextprotocol.spec.McpSchema.Tool;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** The SDK's client over Sluice against the reference server, which is written on the TypeScript SDK. */
class EverythingIT {

    private static final List<Double> PROGRESS = new CopyOnWriteArrayList<>();
    private static McpSyncClient client;

    @BeforeAll
    static void connect() throws Exception {
        Path script =
                NodePackages.install().resolve("node_modules/@modelcontextprotocol/server-everything/dist/index.js");
        ServerParameters server = ServerParameters.builder("node")
                .args(script.toString(), "stdio")
                .build();
        client = McpClient.sync(new SluiceClientTransport(server, McpJsonDefaults.getMapper()))
                .requestTimeout(PATIENCE)
                .initializationTimeout(PATIENCE)
                .capabilities(
                        ClientCapabilities.builder().roots(true).sampling().build())
                .roots(new Root("file:///projects/sluice", "sluice", null))
                .sampling(request -> CreateMessageResult.builder(
                                Role.ASSISTANT, "sampled at most " + request.maxTokens(), "test")
                        .build())
                .progressConsumer(notification -> PROGRESS.add(notification.progress()))
                .build();
        assertThat(client.initialize().protocolVersion()).isEqualTo("2025-11-25");
    }

    @AfterAll
    static void close() {
        if (client != null) {
            assertThat(client.closeGracefully()).isTrue();
        }
    }

    @Test
    void toolsAreListedAndCalled() {
        assertThat(client.listTools().tools()).map(Tool::name).contains("echo", "get-sum");
        assertThat(text(client.callTool(call("echo", Map.of("message", "naïve 世界\n")))))
                .isEqualTo("Echo: naïve 世界\n");
        assertThat(text(client.callTool(call("get-sum", Map.of("a", 1.5, "b", 2)))))
                .contains("3.5");
    }

    @Test
    void resourcesAreListedAndRead() {
        Resource resource = client.listResources().resources().get(0);

        assertThat(client.readResource(resource).contents())
                .singleElement()
                .isInstanceOfSatisfying(TextResourceContents.class, contents -> {
                    assertThat(contents.uri()).isEqualTo(resource.uri());
                    assertThat(contents.text()).isNotBlank();
                });
    }

    @Test
    void promptsAreListedAndFilledIn() {
        assertThat(client.listPrompts().prompts()).map(Prompt::name).contains("args-prompt");

        var messages = client.getPrompt(new GetPromptRequest("args-prompt", Map.of("city", "Leiden"), null))
                .messages();

        assertThat(((TextContent) messages.get(0).content()).text()).contains("Leiden");
    }

    @Test
    void progressArrives() {
        client.callTool(CallToolRequest.builder("trigger-long-running-operation")
                .arguments(Map.of("duration", 0.3, "steps", 3))
                .progressToken("p")
                .build());

        await().atMost(PATIENCE).untilAsserted(() -> assertThat(PROGRESS).containsExactlyInAnyOrder(1.0, 2.0, 3.0));
    }

    @Test
    void theServersSamplingRequestIsAnswered() {
        assertThat(text(client.callTool(call("trigger-sampling-request", Map.of("prompt", "hi", "maxTokens", 17)))))
                .contains("sampled at most 17");
    }

    @Test
    void theServersRootsRequestIsAnswered() {
        assertThat(text(client.callTool(call("get-roots-list", Map.of())))).contains("file:///projects/sluice");
    }
}
