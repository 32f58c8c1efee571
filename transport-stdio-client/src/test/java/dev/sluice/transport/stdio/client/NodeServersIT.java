package dev.sluice.transport.stdio.client;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.eventually;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.NodePackages;
import dev.sluice.transport.JsonRpcException;
import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.Transport;
import dev.sluice.transport.TransportAlreadyClosedException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.event.Level;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The reference servers, which are written on the TypeScript SDK, behind {@code npx}. */
class NodeServersIT extends ChildProcessCase {

    private static final String EVERYTHING = "mcp-server-everything";

    private static Path packages;

    private final BlockingQueue<JsonNode> progress = new LinkedBlockingQueue<>();

    @BeforeAll
    static void install() {
        packages = NodePackages.install();
    }

    @Test
    void everythingListsCallsReportsProgressAndAsksBack() {
        JsonRpcPeer peer = initialized(build(npx(EVERYTHING, "stdio")));
        String text = "naïve 世界 \u2028\n" + "x".repeat(1_000_000);

        assertThat(peer.request("tools/list", null).block(PATIENCE).get("tools").values())
                .map(tool -> tool.get("name").stringValue())
                .contains("echo", "get-sum");
        assertThat(textOf(tool(peer, "echo", json("{}").put("message", text)))).isEqualTo("Echo: " + text);
        assertThat(textOf(longOperation(peer, 0.2, 2))).contains("completed");
        assertThat(progress).map(params -> params.get("progress").intValue()).containsExactly(1, 2);
        assertThat(textOf(sampling(peer))).contains("sampled by the test");
        assertThat(log.lines(Level.WARN)).isEmpty();
    }

    @Test
    void aCloseEndsAServerBehindNpxThatIsTooBusyToLeave() {
        JsonRpcPeer peer = initialized(build(npx(EVERYTHING, "stdio").exitGrace(SHORT)));
        CompletableFuture<JsonNode> open = runningOperation(peer);
        assertThat(processes()).hasSizeGreaterThan(1);

        peer.close().block(PATIENCE);

        assertNoProcessIsLeft();
        assertThat(failureOf(open)).isInstanceOf(TransportAlreadyClosedException.class);
    }

    @ParameterizedTest
    @ValueSource(strings = {"server", "npx"})
    void aKillInTheMiddleOfACallFailsThatCallAndTheNextSucceeds(String victim) {
        JsonRpcPeer peer = initialized(closedAfterwards(SupervisedTransport.builder(npx(EVERYTHING, "stdio")::build)
                .logger(log)
                .build()));
        assertThat(textOf(sampling(peer))).contains("sampled by the test");
        CompletableFuture<JsonNode> open = runningOperation(peer);
        List<ProcessHandle> old = processes();

        assertThat(old)
                .filteredOn(process -> victim.equals("server")
                        ? process.children().findAny().isEmpty()
                        : process.parent().orElseThrow().equals(ProcessHandle.current()))
                .singleElement()
                .matches(ProcessHandle::destroyForcibly);

        assertThat(failureOf(open)).isInstanceOf(JsonRpcException.class).hasMessageContaining("exited with code 137");
        assertThat(textOf(tool(peer, "echo", json("{'message':'again'}")))).isEqualTo("Echo: again");
        // The server offers this tool only after a whole handshake with the sampling capability.
        assertThat(textOf(sampling(peer))).contains("sampled by the test");
        assertThat(processes()).doesNotContainAnyElementsOf(old);
    }

    @Test
    void filesystemWritesAndReadsAFileAndTheLineLimitIsNamed() throws IOException {
        Path files = Files.createDirectory(directory.resolve("my files"));
        JsonRpcPeer peer =
                initialized(build(npx("mcp-server-filesystem", files.toString()).maxLineBytes(1_000_000)));
        ObjectNode file = json("{}").put("path", files.resolve("a.txt").toString());
        String content = "naïve 世界\n".repeat(10_000);

        textOf(tool(peer, "write_file", file.deepCopy().put("content", content)));

        assertThat(read("my files/a.txt")).isEqualTo(content);
        assertThat(textOf(tool(peer, "read_text_file", file))).isEqualTo(content);
        Files.writeString(files.resolve("a.txt"), "x".repeat(1_000_000));
        assertThat(failureOf(tool(peer, "read_text_file", file))).hasMessageContainingAll("1000000", "maxLineBytes");
    }

    @Test
    void filesystemsComplaintAboutItsArgumentsReachesTheCaller() {
        JsonRpcPeer peer =
                connect(npx("mcp-server-filesystem", directory.resolve("absent").toString()));

        assertThat(failureOf(peer.request("ping", null))).hasMessageContainingAll("exited with code 1", "absent");
    }

    /** Offline and with an empty cache, so that only the installed package can run. */
    private StdioClientTransport.Builder npx(String program, String argument) {
        return command("npx", "--offline", "--no", "--prefix", packages.toString(), "--", program, argument)
                .env("npm_config_cache", directory.resolve("cache").toString())
                .env("npm_config_update_notifier", "false");
    }

    private JsonRpcPeer initialized(Transport transport) {
        JsonRpcPeer peer = JsonRpcPeer.builder(transport)
                .requestTimeout(ENDLESS)
                .onNotification("notifications/progress", call -> Mono.just(progress.add(call.params())))
                .onRequest(
                        "sampling/createMessage",
                        call -> Mono.just(
                                json(
                                        "{'role':'assistant','model':'none','content':{'type':'text','text':'sampled by the test'}}")))
                .logger(log)
                .build();
        JsonNode offer = json("{'protocolVersion':'2025-11-25','capabilities':{'sampling':{}},"
                + "'clientInfo':{'name':'test','version':'1'}}");
        peer.start()
                .then(peer.request("initialize", offer))
                .then(peer.sendNotification("notifications/initialized", null))
                .block(PATIENCE);
        return peer;
    }

    private CompletableFuture<JsonNode> runningOperation(JsonRpcPeer peer) {
        CompletableFuture<JsonNode> open = longOperation(peer, 100, 1000).toFuture();
        eventually(() -> assertThat(progress).isNotEmpty());
        return open;
    }

    private static Mono<JsonNode> longOperation(JsonRpcPeer peer, double seconds, int steps) {
        ObjectNode params = json("{'name':'trigger-long-running-operation','_meta':{'progressToken':'p'}}");
        params.putObject("arguments").put("duration", seconds).put("steps", steps);
        return peer.request("tools/call", params);
    }

    private static Mono<JsonNode> sampling(JsonRpcPeer peer) {
        return tool(peer, "trigger-sampling-request", json("{'prompt':'hello'}"));
    }

    private static Mono<JsonNode> tool(JsonRpcPeer peer, String name, JsonNode arguments) {
        return peer.request("tools/call", json("{}").put("name", name).set("arguments", arguments));
    }

    private static String textOf(Mono<JsonNode> call) {
        JsonNode result = call.block(PATIENCE);
        assertThat(result.path("isError").asBoolean(false)).as("%s", result).isFalse();
        return result.at("/content/0/text").stringValue();
    }
}
