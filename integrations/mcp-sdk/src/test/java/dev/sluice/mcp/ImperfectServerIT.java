package dev.sluice.mcp;

import static dev.sluice.mcp.Wire.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.Jvm;
import dev.sluice.transport.Transport;
import dev.sluice.transport.stdio.client.StdioClientTransport;
import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.modern.McpException;
import io.modelcontextprotocol.spec.McpError;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.event.SubstituteLoggingEvent;
import org.slf4j.helpers.MessageFormatter;
import org.slf4j.helpers.SubstituteLogger;

/** The SDK's two clients against a server that does not keep to the rules. The tests of a client share one child. */
class ImperfectServerIT {

    /** A call that fails for its timeout fails its test. */
    private static final Duration NEVER = Duration.ofHours(1);

    @Nested
    class SessionStack extends Cases {

        private McpSyncClient client;

        @Override
        void connect(Transport transport) {
            client = McpClient.sync(new SluiceClientTransport(transport, McpJsonDefaults.getMapper()))
                    .initializationTimeout(NEVER)
                    .requestTimeout(NEVER)
                    .build();
            client.initialize();
        }

        @Override
        String call(String tool) {
            return SessionTools.text(client.callTool(SessionTools.call(tool, Map.of())));
        }

        @Override
        Class<?> errorType() {
            return McpError.class;
        }
    }

    @Nested
    class ModernStack extends Cases {

        private io.modelcontextprotocol.modern.client.McpSyncClient client;

        @Override
        void connect(Transport transport) {
            client = io.modelcontextprotocol.modern.client.McpClient.sync(
                            new SluiceModernClientTransport(transport, McpJsonDefaults.getMapper()))
                    .roundTimeout(NEVER)
                    .build();
        }

        @Override
        String call(String tool) {
            return ModernTools.text(client.tool(tool).call());
        }

        @Override
        Class<?> errorType() {
            return McpException.class;
        }
    }

    @TestInstance(TestInstance.Lifecycle.PER_CLASS)
    abstract static class Cases {

        private final Queue<SubstituteLoggingEvent> log = new ConcurrentLinkedQueue<>();
        private StdioClientTransport child;

        abstract void connect(Transport transport);

        abstract String call(String tool);

        abstract Class<?> errorType();

        @BeforeAll
        void launch() {
            List<String> command = Jvm.command(ImperfectServer.class);
            child = SdkStdio.client(ServerParameters.builder(command.get(0))
                            .args(command.subList(1, command.size()))
                            .build())
                    .logger(new SubstituteLogger("child", log, false))
                    .build();
            connect(child);
        }

        @AfterAll
        void close() {
            child.close().block(PATIENCE);
        }

        @ParameterizedTest
        @ValueSource(strings = {"other-id-type", "escape-sequence", "log-record"})
        void aReplyThatLeavesNoDoubtIsDelivered(String fault) {
            assertThat(call(fault)).isEqualTo("fine");
        }

        @Test
        void badUtf8IsReplaced() {
            assertThat(call("bad-utf8")).isEqualTo("caf\uFFFD");
        }

        @Test
        void aResultPastTheTransportsOwnDefaultLimitArrives() {
            assertThat(call("large").length()).isEqualTo(5 << 20);
        }

        @ParameterizedTest
        @CsvSource({
            "nan, cannot be parsed",
            "raw-tab, cannot be parsed",
            "after-text, Loading...",
            "oversized, 16777216 bytes (maxLineBytes)"
        })
        void aReplyThatCannotBeReadFailsOnlyItsOwnCall(String fault, String cause) throws Exception {
            CompletableFuture<String> bystander = CompletableFuture.supplyAsync(() -> call("hold"));
            await().atMost(PATIENCE).until(() -> call("held").equals("1"));

            assertThatThrownBy(() -> call(fault)).isInstanceOf(errorType()).hasMessageContaining(cause);

            assertThat(call("release")).isEqualTo("released");
            assertThat(bystander.get()).isEqualTo("released");
        }

        @Test
        void stderrIsLoggedInWholeLinesWithThePid() {
            call("sign-in");

            await().atMost(PATIENCE)
                    .untilAsserted(() -> assertThat(log)
                            .map(event ->
                                    MessageFormatter.basicArrayFormat(event.getMessage(), event.getArgumentArray()))
                            .anySatisfy(line -> assertThat(line)
                                    .contains(
                                            ImperfectServer.SIGN_IN,
                                            String.valueOf(child.pid().orElseThrow()))));
        }
    }
}
