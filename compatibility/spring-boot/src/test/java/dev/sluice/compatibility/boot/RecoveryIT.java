package dev.sluice.compatibility.boot;

import static dev.sluice.compatibility.boot.Apps.STDIO;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.spec.McpSchema.LoggingLevel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.ai.mcp.AsyncMcpToolCallbackProvider;
import org.springframework.ai.mcp.SyncMcpToolCallbackProvider;
import org.springframework.ai.tool.ToolCallbackProvider;
import org.springframework.context.ApplicationContext;

/** Connections whose servers come late, go away, hang or start slowly. */
class RecoveryIT {

    private static final String OWN = "sluice.client.connections.";

    @RegisterExtension
    final Apps app = new Apps();

    @TempDir
    Path directory;

    @ParameterizedTest
    @ValueSource(strings = {"SYNC", "ASYNC"})
    void anOptionalConnectionJoinsWithItsToolsWhenItsServerAppears(String type) throws IOException {
        Path needed = directory.resolve("needed");
        ApplicationContext context = app.connect("early", "ok")
                .connect("late", "ok")
                .with(STDIO + "connections.late.env.NEEDS=" + needed, STDIO + "connections.late.env.TOOLS=cwd")
                .with(OWN + "late.optional=true", "spring.ai.mcp.client.type=" + type)
                .start();
        ToolCallbackProvider tools = type.equals("SYNC")
                ? context.getBean(SyncMcpToolCallbackProvider.class)
                : context.getBean(AsyncMcpToolCallbackProvider.class);
        assertThat(names(tools)).containsExactly("pid");

        Files.createFile(needed);

        patiently().untilAsserted(() -> assertThat(names(tools)).containsExactly("pid", "cwd"));
        assertThat(tools.getToolCallbacks()[1].call("{}")).contains("boot-");
    }

    @Test
    void aConnectionThatIsDownCostsOnlyItsOwnToolsAndComesBack() throws IOException {
        Path needed = Files.createFile(directory.resolve("needed"));
        ToolCallbackProvider tools = app.connect("steady", "ok")
                .connect("shaky", "ok")
                .with(STDIO + "connections.shaky.env.NEEDS=" + needed, STDIO + "connections.shaky.env.TOOLS=cwd")
                .with(OWN + "shaky.max-restarts=1", HealthIT.DETAILS)
                .onLoopback()
                .start()
                .getBean(SyncMcpToolCallbackProvider.class);
        assertThat(names(tools)).containsExactlyInAnyOrder("pid", "cwd");

        Files.delete(needed);
        assertThatThrownBy(() -> app.call("shaky", "die", "")).hasMessageContaining("code 3");
        awaitHealth("DOWN");
        assertThat(names(tools)).containsExactly("pid");
        assertThatThrownBy(() -> app.call("shaky", "pid", "")).hasMessageContaining("out of luck");

        Files.createFile(needed);
        awaitHealth("UP");
        assertThat(names(tools)).containsExactlyInAnyOrder("pid", "cwd");

        app.call("steady", "add", "args");
        patiently().untilAsserted(() -> assertThat(names(tools)).containsExactlyInAnyOrder("pid", "args", "cwd"));
    }

    @Test
    void aChildThatStartsAndDiesAgainAndAgainMakesItsConnectionFail() {
        app.connect("files", "brief")
                .with(OWN + "files.max-restarts=1", OWN + "files.restart-window=1h", HealthIT.DETAILS)
                .onLoopback()
                .start();

        awaitHealth("DOWN");
    }

    @Test
    void aHungChildIsReplacedByOneWithItsLogLevel() {
        app.connect("files", "ok").with(OWN + "files.hang-timeout=3s").start();
        app.clients().get(0).setLoggingLevel(LoggingLevel.ALERT);
        String hung = app.call("files", "pid", "");

        assertThatThrownBy(() -> app.call("files", "freeze", "")).hasMessageContaining("hangTimeout");

        assertThat(app.call("files", "pid", "")).isNotEqualTo(hung);
        assertThat(app.call("files", "level", "")).isEqualTo("alert");
    }

    @Test
    void theFirstHandshakeMayTakeLongerThanTheSdkWaitsAndThanTheHangTimeout() {
        app.connect("cold", "slow")
                .with("spring.ai.mcp.client.request-timeout=500ms", OWN + "cold.hang-timeout=200ms")
                .start();

        assertThat(app.clients()).singleElement().matches(McpSyncClient::isInitialized);
        assertThat(Apps.children()).hasSize(1);
    }

    private void awaitHealth(String status) {
        patiently().until(() -> HealthIT.health(app).path("status").asString(), status::equals);
    }

    private static ConditionFactory patiently() {
        return await().atMost(Duration.ofMinutes(1));
    }

    private static List<String> names(ToolCallbackProvider tools) {
        return Stream.of(tools.getToolCallbacks())
                .map(tool -> tool.getToolDefinition().name())
                .toList();
    }
}
