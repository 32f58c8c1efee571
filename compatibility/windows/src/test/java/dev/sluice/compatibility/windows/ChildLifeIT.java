package dev.sluice.compatibility.windows;

import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.eventually;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.testing.Jvm;
import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.stdio.client.StdioClientTransport;
import dev.sluice.transport.stdio.client.SupervisedTransport;
import dev.sluice.transport.stdio.client.UnexpectedExit;
import dev.sluice.transport.stdio.client.UnexpectedExitException;
import dev.sluice.transport.testkit.internal.Messages;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.slf4j.event.Level;
import tools.jackson.databind.JsonNode;

class ChildLifeIT extends WindowsCase {

    private static final Duration SHORT = Duration.ofMillis(200);

    @Test
    void textInAnyScriptCrossesThePipesAndStderrUnchanged() {
        List<String> lines = new CopyOnWriteArrayList<>();
        JsonRpcPeer peer = connect(
                command(shim).onStderrLine((pid, line) -> lines.add(line)).build());
        JsonNode large = Messages.json("{}").put("text", "é日😀\u001A\r\n".repeat(50_000));

        assertThat(peer.request("echo", large).block(PATIENCE)).isEqualTo(large);
        call(peer, "print", "{'text':'données 日本語 😀\\r\\n'}");

        eventually(() -> assertThat(lines).containsExactly("données 日本語 😀"));
    }

    @Test
    void aDeathBehindAShimFailsTheCallWithTheExitCodeAndStderr() {
        JsonRpcPeer peer = connect(command(shim).build());
        call(peer, "print", "{'text':'clé manquante\\r\\n'}");

        assertThatThrownBy(() -> call(peer, "exit", "{'code':7}"))
                .isInstanceOf(UnexpectedExitException.class)
                .hasMessageContainingAll("exited with code 7", "Its stderr ended with: clé manquante");
    }

    @ParameterizedTest
    @CsvSource({"137, code 137", "-1073741819, code -1073741819 (0xC0000005)"})
    void anExitCodeIsNeverTakenForASignalAndACrashIsShownInHexadecimal(int code, String ending) {
        JsonRpcPeer peer = connect(command("node", script).build());
        call(peer, "about", "{}");

        assertThatThrownBy(() -> call(peer, "exit", "{'code':" + code + "}")).hasMessageEndingWith(ending);
    }

    @Test
    void aServerThatLeavesAtTheEndOfItsInputNeedsNoGrace() {
        JsonRpcPeer peer =
                connect(command(shim).exitGrace(Duration.ofMinutes(5)).build());
        ProcessHandle server = processIn(call(peer, "about", "{}"));

        peer.close().block(PATIENCE);

        assertThat(server.isAlive()).isFalse();
    }

    @Test
    void aCloseEndsTheShimAServerThatIgnoresItAndItsHelper() {
        StdioClientTransport transport = command(shim).exitGrace(SHORT).build();
        JsonRpcPeer peer = connect(transport);
        call(peer, "ignoreEndOfInput", "{}");
        List<ProcessHandle> tree = List.of(
                shimOf(transport), processIn(call(peer, "about", "{}")), processIn(call(peer, "launchHelper", "{}")));

        peer.close().block(PATIENCE);

        assertThat(tree).doesNotHaveDuplicates().noneMatch(ProcessHandle::isAlive);
    }

    @Test
    void aHelperIsEndedThoughTheChildDiedBeforeItWasSeen() {
        JsonRpcPeer peer = connect(command("node", script).exitGrace(SHORT).build());
        call(peer, "about", "{}");
        ProcessHandle helper = processIn(call(peer, "launchHelper", "{}"));

        assertThatThrownBy(() -> call(peer, "exit", "{'code':1}")).isInstanceOf(UnexpectedExitException.class);
        peer.close().block(PATIENCE);

        assertThat(helper.isAlive()).isFalse();
    }

    @Test
    void aProcessThatEscapedAndHoldsThePipesDoesNotHoldUpTheClose() {
        JsonRpcPeer peer = connect(command(shim).exitGrace(SHORT).build());
        ProcessHandle daemon = processIn(call(peer, "launchDaemon", "{}"));
        try {
            peer.close().block(PATIENCE);

            assertThat(log.lines(Level.WARN)).anyMatch(line -> line.contains("still holds its pipes"));
        } finally {
            daemon.destroyForcibly();
        }
    }

    @Test
    void aServerThatHasWrittenNothingIsEndedWhenItsShimIsKilled() throws IOException {
        Files.writeString(folder.resolve("server.mjs"), "setInterval(() => {}, 1000);");
        StdioClientTransport transport = command(shim).exitGrace(SHORT).build();
        connect(transport);
        ProcessHandle cmd = shimOf(transport);
        eventually(() -> assertThat(cmd.children()).isNotEmpty());
        List<ProcessHandle> servers = cmd.children().toList();

        cmd.destroyForcibly();
        transport.onClose().block(PATIENCE);

        assertThat(servers).noneMatch(ProcessHandle::isAlive);
    }

    @Test
    void aServerBehindAShimIsRestarted() {
        SupervisedTransport transport =
                SupervisedTransport.builder(command(shim)::build).logger(log).build();
        JsonRpcPeer peer = connect(transport);
        call(peer, "initialize", "{}");
        peer.sendNotification("notifications/initialized", null).block(PATIENCE);
        ProcessHandle first = processIn(call(peer, "about", "{}"));
        CompletableFuture<UnexpectedExit> restarted =
                transport.onReconnect().next().toFuture();

        assertThatThrownBy(() -> call(peer, "exit", "{'code':9}")).hasMessageContaining("exited with code 9");

        assertThat(resultOf(restarted).exitCode()).hasValue(9);
        assertThat(processIn(call(peer, "about", "{}"))).isNotEqualTo(first);
    }

    @Test
    void ctrlCDrainsAndEndsAServerWhoseStdinStaysOpen() {
        StdioClientTransport transport =
                command(Jvm.command(JavaServer.class), List.of()).build();

        call(connect(transport), "ctrlC", "{}");

        assertThat(transport.onUnexpectedExit().block(PATIENCE).stderr()).contains("drained");
    }

    private static ProcessHandle shimOf(StdioClientTransport transport) {
        return ProcessHandle.of(transport.pid().orElseThrow()).orElseThrow();
    }

    private static ProcessHandle processIn(JsonNode result) {
        return ProcessHandle.of(result.get("pid").longValue()).orElseThrow();
    }
}
