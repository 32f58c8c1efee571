package dev.sluice.examples.manual;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.Jvm;
import dev.sluice.transport.InMemoryTransport;
import dev.sluice.transport.JsonLines;
import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.Transport;
import dev.sluice.transport.stdio.client.StdioClientTransport;
import dev.sluice.transport.stdio.server.StdioServerTransport;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;

/** Runs the code of the README and of the pages on the contract, servers and testing. */
class SnippetsTest {

    @ParameterizedTest
    @ValueSource(strings = {"readme", "raw"})
    void theReadmesClientCallsAServer(String server) {
        List<String> command = Jvm.command(Servers.class, server);

        JsonRpcPeer client = JsonRpcPeer.builder(
                        StdioClientTransport.builder(command).build())
                .build();
        JsonNode pong = client.start().then(client.request("ping", null)).block();
        client.close().block(); // the child and its descendants are gone

        assertThat(pong).isEqualTo(json("{}"));
    }

    @Test
    void theManualsServerBlocksElsewhereChoosesItsErrorAndSaysGoodbye(@TempDir Path directory) throws IOException {
        Path notes = directory.resolve("notes");
        CompletableFuture<String> heard = new CompletableFuture<>();
        JsonRpcPeer client = JsonRpcPeer.builder(
                        StdioClientTransport.builder(Jvm.command(Servers.class, "peer", notes.toString()))
                                .exitGrace(PATIENCE)
                                .build())
                .onOtherNotification(call -> Mono.just(heard.complete(call.method())))
                .build();

        assertThat(failureOf(client.start().then(client.request("notes/read", null))))
                .hasMessageContaining("There are no notes");
        Files.writeString(notes, "buy milk");
        assertThat(client.request("notes/read", null).block(PATIENCE)).isEqualTo(json("{'text':'buy milk'}"));
        client.close().block(PATIENCE);

        assertThat(heard).isCompletedWithValue("notifications/goodbye");
    }

    @Test
    void aPairJoinsTwoPeersInMemory() {
        InMemoryTransport.Pair pair = InMemoryTransport.pair();
        JsonRpcPeer server = JsonRpcPeer.builder(pair.server())
                .onRequest("echo", call -> Mono.just(call.params()))
                .build();
        JsonRpcPeer client = JsonRpcPeer.builder(pair.client()).build();
        JsonNode params = JsonNodeFactory.instance.objectNode().put("text", "hello");

        StepVerifier.create(server.start().then(client.start()).then(client.request("echo", params)))
                .expectNext(params)
                .verifyComplete();
        client.close().then(server.onClose()).block();
    }

    @Test
    void aServerRunsOnBytesThatATestGivesIt() {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        Transport transport = StdioServerTransport.builder()
                .stdin(new ByteArrayInputStream("not JSON\n".getBytes(UTF_8)))
                .stdout(out)
                .build();

        transport.serve(messages -> messages).block();

        assertThat(out.toString(UTF_8)).contains("-32700");
    }

    @Test
    void anyFluxOfBytesCanBeFramed() {
        Flux<ByteBuffer> chunks = Flux.just("{\"a\":", "1}\n").map(UTF_8::encode);

        Flux<JsonNode> messages = chunks.transform(JsonLines.split(1 << 20)).map(JsonLines::decode);
        Flux<ByteBuffer> lines = messages.map(JsonLines::encode);

        assertThat(lines.single().block()).isEqualTo(UTF_8.encode("{\"a\":1}\n"));
    }
}
