package dev.sluice.compatibility.windows;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;

import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.Transport;
import dev.sluice.transport.stdio.client.StdioClientTransport;
import dev.sluice.transport.testkit.internal.Leaks;
import dev.sluice.transport.testkit.internal.RecordingLogger;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** A test with real children. Its folder holds {@code server.mjs}, and {@code server.cmd}, a shim that runs it. */
abstract class WindowsCase {

    final RecordingLogger log = new RecordingLogger();
    Path folder;
    String script;
    String shim;

    private final List<Transport> transports = new ArrayList<>();
    private final Set<Thread> threadsBefore = Thread.getAllStackTraces().keySet();

    @BeforeEach
    final void installTheServer(@TempDir Path temporary) throws IOException {
        folder = Files.createDirectory(temporary.resolve("My Servers (x86) [1]"));
        script = Files.copy(Path.of("src/test/node/server.mjs"), folder.resolve("server.mjs"))
                .toString();
        shim = Files.writeString(folder.resolve("server.cmd"), "@echo off\r\nnode \"%~dp0server.mjs\" %*\r\n")
                .toString();
    }

    @AfterEach
    final void closeAllAndLeaveNoThread() {
        transports.forEach(transport -> transport.close().block(PATIENCE));
        Leaks.awaitNoSluiceThreadsBut(threadsBefore);
    }

    final StdioClientTransport.Builder command(String... command) {
        return command(List.of(command), List.of());
    }

    final StdioClientTransport.Builder command(List<String> program, List<String> arguments) {
        return StdioClientTransport.builder(
                        Stream.concat(program.stream(), arguments.stream()).toList())
                .workingDirectory(folder)
                .logger(log);
    }

    final JsonRpcPeer connect(Transport transport) {
        transports.add(transport);
        JsonRpcPeer peer = JsonRpcPeer.builder(transport).logger(log).build();
        peer.start().block(PATIENCE);
        return peer;
    }

    /** The server's arguments, variables, working directory and pid. */
    final JsonNode about(StdioClientTransport.Builder server) {
        return call(connect(server.build()), "about", "{}");
    }

    static JsonNode call(JsonRpcPeer peer, String method, String params) {
        return peer.request(method, json(params)).block(PATIENCE);
    }

    static List<String> argumentsIn(JsonNode about) {
        return about.get("args").valueStream().map(JsonNode::stringValue).toList();
    }
}
