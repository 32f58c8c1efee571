package dev.sluice.examples.manual;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.examples.manual.Servers.Lines;
import dev.sluice.examples.manual.Servers.Page;
import dev.sluice.testing.Finished;
import dev.sluice.testing.Jvm;
import dev.sluice.transport.ForwardingTransport;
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
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;

/** Runs the code of the README and of the pages on the contract, servers and testing. */
class SnippetsTest {

    @Test
    void theReadmesClientCallsItsServer() throws Exception {
        List<String> both = Jvm.command(Greet.class, Jvm.command(Greeter.class).toArray(String[]::new));

        assertThat(Finished.run(new ProcessBuilder(both)).output()).isEqualToIgnoringNewLines("Hello, world");
    }

    @Test
    void aServerWithNoPeerAnswersAndItsWireLogShowsBothDirections() {
        List<String> stderr = new CopyOnWriteArrayList<>();
        JsonRpcPeer client = JsonRpcPeer.builder(StdioClientTransport.builder(Jvm.command(Servers.class, "raw"))
                        .env("JAVA_TOOL_OPTIONS", "-Dorg.slf4j.simpleLogger.log.dev.sluice.wire=trace")
                        .onStderrLine((pid, line) -> stderr.add(line))
                        .exitGrace(PATIENCE)
                        .build())
                .build();

        JsonNode result = client.start()
                .then(client.request("ping", json("{'text':'\u202E'}")))
                .block(PATIENCE);
        client.close().block(PATIENCE);

        assertThat(result).isEqualTo(json("{}"));
        assertThat(stderr)
                .filteredOn(line -> line.contains("TRACE dev.sluice.wire"))
                .satisfiesExactly(
                        line -> assertThat(line).contains("<- request (id 1, method \"ping\"), 64 bytes: ", "\\u202E"),
                        line -> assertThat(line).contains("-> result (id 1, method none), 36 bytes: {"));
    }

    @Test
    void theManualsServerTakesTypesReportsProgressChoosesItsErrorAndSaysGoodbye(@TempDir Path directory)
            throws IOException {
        Path notes = directory.resolve("notes");
        CompletableFuture<String> heard = new CompletableFuture<>();
        JsonRpcPeer client = JsonRpcPeer.builder(
                        StdioClientTransport.builder(Jvm.command(Servers.class, "peer", notes.toString()))
                                .exitGrace(PATIENCE)
                                .build())
                .onOtherNotification(call -> Mono.just(heard.complete(call.method())))
                .build();

        JsonNode params = json("{'size':1}");
        List<JsonRpcPeer.Progress> reports = new CopyOnWriteArrayList<>();
        assertThat(failureOf(client.start().then(client.request("notes/read", params))))
                .hasMessageContaining("There are no notes");
        Files.writeString(notes, "buy milk\nbuy tea");

        Mono<Lines> typed = client.request("notes/read", new Page(2), Lines.class);
        Mono<JsonNode> watched = client.requestWithProgress("notes/read", params, reports::add);

        assertThat(typed.block(PATIENCE).lines()).containsExactly("buy milk", "buy tea");
        assertThat(watched.block(PATIENCE)).isEqualTo(json("{'lines':['buy milk']}"));
        assertThat(reports).containsExactly(new JsonRpcPeer.Progress(1, 1, "The notes are read"));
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
    void aWrapperSeesWhatAPeerSends() {
        InMemoryTransport.Pair pair = InMemoryTransport.pair();
        List<JsonNode> sent = new CopyOnWriteArrayList<>();
        Transport recording = new ForwardingTransport(pair.client()) {
            @Override
            public Mono<Void> send(JsonNode message) {
                return super.send(message).doOnSuccess(written -> sent.add(message));
            }
        };
        JsonRpcPeer client = JsonRpcPeer.builder(recording).build();

        client.start()
                .then(client.sendNotification("hello", null))
                .then(client.close())
                .block(PATIENCE);

        assertThat(sent).containsExactly(json("{'jsonrpc':'2.0','method':'hello'}"));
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
