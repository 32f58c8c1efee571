package dev.sluice.examples.manual;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static dev.sluice.transport.testkit.internal.Messages.request;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.mcp.SluiceClientTransport;
import dev.sluice.mcp.SluiceServerTransportProvider;
import dev.sluice.testing.Finished;
import dev.sluice.testing.Jvm;
import dev.sluice.testing.LinuxOnly;
import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.client.transport.StdioClientTransport;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.server.transport.StdioServerTransportProvider;
import io.modelcontextprotocol.spec.McpSchema;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;

/** The README's table: the official SDK's client and server meet each fault, on Sluice and on the SDK's own transports. */
@LinuxOnly("sh")
class SdkComparisonTest {
    private static final String HELLO =
            "{'protocolVersion':'2025-11-25','capabilities':{},'%s':{'name':'a','version':'1'}}";

    /** {@code answer RESULT} answers the next request. */
    private static final String ANSWER = """
            answer() {
              id=$(sed -n '/"id":/{s/.*"id":\\([^,}]*\\).*/\\1/p;q}')
              echo "{\\"jsonrpc\\":\\"2.0\\",\\"id\\":$id,\\"result\\":$1}"
            }
            hello='%s'
            """.formatted(json(HELLO.formatted("serverInfo")));

    @TempDir
    Path directory;

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void onlySluiceAnswersARunningCallAfterItsInputHasEnded(boolean sluice) throws Exception {
        assertThat(outputOfACall(sluice, "").contains("finished")).isEqualTo(sluice);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void onlySluiceServesOnAfterALineThatIsNotJson(boolean sluice) throws Exception {
        assertThat(outputOfACall(sluice, "not JSON\n").contains("serverInfo")).isEqualTo(sluice);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void onlySluiceSkipsABanner(boolean sluice) {
        assertThat(initialize(sluice, "echo Welcome; answer \"$hello\"; cat >/dev/null"))
                .contains(sluice ? "initialized" : "TimeoutException");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void onlySluiceSaysWhyTheServerHasDied(boolean sluice) {
        String outcome = initialize(sluice, "read -r request; echo 'No API key' >&2; exit 3");

        assertThat(outcome)
                .contains(sluice ? List.of("exited with code 3", "No API key") : List.of("TimeoutException"));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void onlySluiceNamesAReplyThatCannotBeParsed(boolean sluice) {
        assertThat(initialize(sluice, "answer NaN; cat >/dev/null"))
                .contains(sluice ? "reply cannot be parsed" : "TimeoutException");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void onlySluiceEndsTheProcessBehindAWrapper(boolean sluice) throws IOException {
        Path pid = directory.resolve("pid");

        assertThat(initialize(
                        sluice, "sleep 60 >/dev/null 2>&1 & echo $! >" + pid + "; answer \"$hello\"; cat >/dev/null"))
                .isEqualTo("initialized");

        // A process that has ended and is not yet reaped has no command.
        Optional<ProcessHandle> left = ProcessHandle.of(
                        Long.parseLong(Files.readString(pid).strip()))
                .filter(process -> process.info().command().isPresent());
        left.ifPresent(ProcessHandle::destroyForcibly);
        assertThat(left.isEmpty()).isEqualTo(sluice);
    }

    /** Returns "initialized", or the failure's stack trace. */
    private static String initialize(boolean sluice, String script) {
        ServerParameters server =
                ServerParameters.builder("sh").args("-c", ANSWER + script).build();
        McpJsonMapper mapper = McpJsonDefaults.getMapper();
        Duration timeout = sluice || script.startsWith("sleep") ? PATIENCE : Duration.ofSeconds(1);
        McpSyncClient client = McpClient.sync(
                        sluice ? new SluiceClientTransport(server, mapper) : new StdioClientTransport(server, mapper))
                .initializationTimeout(timeout)
                .build();
        try {
            client.initialize();
            return "initialized";
        } catch (RuntimeException failure) {
            return org.assertj.core.util.Throwables.getStackTrace(failure);
        } finally {
            client.closeGracefully();
        }
    }

    private String outputOfACall(boolean sluice, String firstLine) throws Exception {
        Path input = Files.writeString(
                directory.resolve("input"),
                firstLine
                        + request(1, "initialize").set("params", json(HELLO.formatted("clientInfo"))) + "\n"
                        + json("{'jsonrpc':'2.0','method':'notifications/initialized'}") + "\n"
                        + request(2, "tools/call").set("params", json("{'name':'slow','arguments':{}}")) + "\n");
        return Finished.run(new ProcessBuilder(Jvm.command(Server.class, "" + sluice)).redirectInput(input.toFile()))
                .stdout();
    }

    static final class Server {
        public static void main(String[] args) {
            McpJsonMapper mapper = McpJsonDefaults.getMapper();
            McpServer.async(
                            Boolean.parseBoolean(args[0])
                                    ? new SluiceServerTransportProvider(mapper)
                                    : new StdioServerTransportProvider(mapper))
                    .serverInfo("slow", "1")
                    .toolCall(
                            McpSchema.Tool.builder("slow", Map.of("type", "object"))
                                    .build(),
                            (exchange, request) -> Mono.delay(Duration.ofMillis(500))
                                    .thenReturn(McpSchema.CallToolResult.builder()
                                            .addTextContent("finished")
                                            .build()))
                    .build();
        }
    }
}
