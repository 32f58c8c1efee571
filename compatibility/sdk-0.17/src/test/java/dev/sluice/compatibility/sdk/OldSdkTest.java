package dev.sluice.compatibility.sdk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.annotation.JsonRawValue;
import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.spec.McpError;
import io.modelcontextprotocol.spec.McpSchema.CallToolRequest;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.Tool;
import java.io.IOException;
import java.math.BigInteger;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;
import tools.jackson.databind.node.JsonNodeFactory;

/** What the adapter must do differently on SDK 0.17 and its Jackson 2 mapper. It runs on 0.17.0 and on 0.17.2. */
class OldSdkTest {

    @RegisterExtension
    final Transports transports = new Transports();

    private final Transports.Linked linked = transports.linked();

    @Test
    void bothSidesOfferAllOfThisSdksVersionsAndNoLaterOne() {
        List<String> versions = List.of("2024-11-05", "2025-03-26", "2025-06-18");

        assertThat(McpClient.class
                        .getProtectionDomain()
                        .getCodeSource()
                        .getLocation()
                        .getPath())
                .endsWith("mcp-core-" + System.getProperty("sdk.version", "0.17.0") + ".jar");
        assertThat(linked.client().protocolVersions()).isEqualTo(versions);
        assertThat(linked.server().protocolVersions()).isEqualTo(versions);
        assertThat(clientOf(request -> null).initialize().protocolVersion()).isEqualTo("2025-06-18");
    }

    @Test
    void argumentsArriveAsIfJackson2HadWrittenAndReadThem() throws IOException {
        Map<String, Object> arguments = Map.of(
                "numbers",
                List.of(1, 1L << 40, 0.1f, 0.1, BigInteger.TEN.pow(30), Double.NaN),
                "bytes",
                new byte[] {1, 2, 3},
                "raw",
                new Raw("[1,\n2]"));
        McpSyncClient client = clientOf(request ->
                CallToolResult.builder().structuredContent(request.arguments()).build());

        assertThat(client.callTool(new CallToolRequest("tool", arguments)).structuredContent())
                .isEqualTo(Transports.MAPPER.readValue(Transports.MAPPER.writeValueAsString(arguments), Object.class));
    }

    @Test
    void anExceptionWithoutAMessageStillGivesAWellFormedError() {
        McpSyncClient client = clientOf(request -> {
            throw new IllegalStateException();
        });

        assertThatThrownBy(() -> client.callTool(new CallToolRequest("tool", Map.of())))
                .isInstanceOf(McpError.class)
                .hasMessage("Internal error");
    }

    @Test
    void anInterceptorSeesACallInItsCallersContext() {
        List<String> seen = new CopyOnWriteArrayList<>();
        linked.client()
                .interceptor((request, next) -> Mono.deferContextual(context -> {
                    seen.add(request.method() + " by " + context.getOrDefault("user", "nobody"));
                    return next.apply(request);
                }));
        McpServer.sync(linked.server()).build();

        McpClient.async(linked.client())
                .build()
                .ping()
                .contextWrite(Context.of("user", "ann"))
                .block();

        assertThat(seen).contains("ping by ann");
    }

    @Test
    void thisSdksOldAnnotationsJarDoesNotDisplaceTheOneThatJackson3Needs() {
        // Printing a tree starts Jackson 3's mapper, which cannot load with the older jar.
        assertThat(JsonNodeFactory.instance.objectNode().put("id", 1)).hasToString("{\"id\":1}");
    }

    private McpSyncClient clientOf(Function<CallToolRequest, CallToolResult> tool) {
        McpServer.sync(linked.server())
                .toolCall(Tool.builder().name("tool").build(), (exchange, request) -> tool.apply(request))
                .build();
        return McpClient.sync(linked.client()).build();
    }

    record Raw(@JsonRawValue String json) {}
}
