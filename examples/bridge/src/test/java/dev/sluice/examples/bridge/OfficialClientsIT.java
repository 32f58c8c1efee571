package dev.sluice.examples.bridge;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.bridge.Messages;
import dev.sluice.testing.NodePackages;
import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.client.transport.HttpClientStreamableHttpTransport;
import io.modelcontextprotocol.spec.McpSchema;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** The official SDKs' HTTP clients, through the packaged example, against official servers. */
class OfficialClientsIT {

    private static final Duration PATIENCE = Duration.ofSeconds(60);
    private static final String EVERYTHING =
            "../../../../../node_modules/@modelcontextprotocol/server-everything/dist/index.js";

    private static final Path SCRIPTS = Path.of("src/test/node").toAbsolutePath();

    @BeforeAll
    static void install() {
        NodePackages.install();
    }

    private static RunningBridge bridgeTo(String script) throws IOException {
        return RunningBridge.start(RunningBridge.command(
                "--port", "0", "--", "node", SCRIPTS.resolve(script).toString()));
    }

    private static JsonNode runClient(String... args) throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of("node"));
        command.addAll(List.of(args));
        Process client = new ProcessBuilder(command)
                .directory(SCRIPTS.toFile())
                .redirectErrorStream(true)
                .start();
        String output = new String(client.getInputStream().readAllBytes(), UTF_8);
        assertThat(client.waitFor()).as(output).isZero();
        return Messages.parse(
                output.lines().filter(line -> line.startsWith("{")).findFirst().orElse(output));
    }

    @ParameterizedTest
    @ValueSource(strings = {"1", "2"})
    void theTypeScriptClientWorksAgainstServerEverything(String major) throws Exception {
        try (RunningBridge bridge = bridgeTo(EVERYTHING)) {
            JsonNode seen =
                    runClient("everything-client.mjs", major, bridge.url().toString());

            assertThat(seen.path("session").asString()).hasSize(32);
            assertThat(seen.path("echo").asString()).isEqualTo("Echo: héllo");
            assertThat(seen.path("progress")).extracting(JsonNode::intValue).startsWith(1, 2);
            assertThat(seen.path("sampling").asString()).contains("from the client");
            assertThat(bridge.children()).isEmpty();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "older, older, shared, 2025-11-25",
        "older, newer, shared, 2025-11-25",
        "older, newer, session, 2025-11-25",
        "newer, older, shared, 2026-07-28",
        "newer, newer, shared, 2026-07-28"
    })
    void aTypeScriptClientOfEitherEraCallsToolsAndGetsProgressFromAServerOfOneEra(
            String client, String server, String isolation, String version) throws Exception {
        String script = SCRIPTS.resolve("one-era-server.mjs").toString();
        try (RunningBridge bridge = RunningBridge.start(RunningBridge.command(
                "--port", "0", "--isolation", isolation, "--hide-tool", "secret", "--", "node", script, server))) {
            JsonNode seen = runClient("one-era-client.mjs", client, bridge.url().toString());

            assertThat(seen)
                    .isEqualTo(Messages.json(
                            "{'version':'%s','tools':['count','finish'],'progress':[1,2,3],'text':'counted'}",
                            version));
        }
    }

    @Test
    void theJavaClientWorksAgainstServerEverything() throws Exception {
        try (RunningBridge bridge = bridgeTo(EVERYTHING)) {
            List<Double> progress = new CopyOnWriteArrayList<>();
            McpSyncClient client = McpClient.sync(HttpClientStreamableHttpTransport.builder(
                                    bridge.url().resolve("/").toString())
                            .build())
                    .requestTimeout(PATIENCE)
                    .initializationTimeout(PATIENCE)
                    .capabilities(
                            McpSchema.ClientCapabilities.builder().sampling().build())
                    .sampling(request -> McpSchema.CreateMessageResult.builder(
                                    McpSchema.Role.ASSISTANT, "from the client", "test")
                            .build())
                    .progressConsumer(update -> progress.add(update.progress()))
                    .build();
            client.initialize();

            assertThat(client.listTools().tools())
                    .extracting(McpSchema.Tool::name)
                    .contains("echo");
            assertThat(call(client, "echo", Map.of("message", "héllo"))).isEqualTo("Echo: héllo");
            assertThat(call(client, "trigger-sampling-request", Map.of("prompt", "hi")))
                    .contains("from the client");
            call(client, "trigger-long-running-operation", Map.of("duration", 1, "steps", 3));
            await().atMost(PATIENCE).untilAsserted(() -> assertThat(progress).containsExactlyInAnyOrder(1.0, 2.0, 3.0));

            client.closeGracefully();
            await().atMost(PATIENCE).until(() -> bridge.children().isEmpty());
        }
    }

    private static String call(McpSyncClient client, String tool, Map<String, Object> arguments) {
        McpSchema.CallToolResult result =
                client.callTool(new McpSchema.CallToolRequest(tool, arguments, Map.of("progressToken", tool)));
        return ((McpSchema.TextContent) result.content().get(0)).text();
    }

    @Test
    void fiftyStatelessTypeScriptClientsShareOneChild() throws Exception {
        try (RunningBridge bridge = bridgeTo("stateless-server.mjs")) {
            JsonNode seen = runClient("stateless-client.mjs", bridge.url().toString());

            assertThat(seen.path("version").asString()).isEqualTo("2026-07-28");
            assertThat(seen.path("regions"))
                    .extracting(JsonNode::asString)
                    .isEqualTo(
                            IntStream.range(0, 50).mapToObj(n -> "Zürich " + n).toList());
            assertThat(seen.path("heard").asString()).isEqualTo("notifications/tools/list_changed");
            assertThat(bridge.children()).hasSize(1);
        }
    }
}
