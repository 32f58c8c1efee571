package dev.sluice.transport.stdio.client;

import dev.sluice.transport.JsonRpcPeer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;
import tools.jackson.databind.JsonNode;

/** The code in docs/subprocesses.md. */
final class DocSnippets {

    private DocSnippets() {}

    static JsonNode launch(Path project, String token, JsonNode initializeParams) {
        StdioClientTransport transport = StdioClientTransport.builder(List.of("npx", "-y", "some-server"))
                .workingDirectory(project)
                .env("TOKEN", token)
                .build();
        JsonRpcPeer peer = JsonRpcPeer.builder(transport).build();
        try {
            return peer.start()
                    .then(peer.request("initialize", initializeParams))
                    .then(peer.sendNotification("notifications/initialized", null))
                    .then(peer.request("tools/list", null))
                    .block();
        } finally {
            peer.close().block();
        }
    }

    static void watch(StdioClientTransport transport, Logger log) {
        transport.onUnexpectedExit().subscribe(exit -> log.error("Gone: {} {}", exit.exitCode(), exit.stderr()));
    }

    static JsonRpcPeer supervise() {
        StdioClientTransport.Builder child = StdioClientTransport.builder(List.of("npx", "-y", "some-server"));
        SupervisedTransport transport = SupervisedTransport.builder(child::build)
                .keepTrying(true)
                .restoreState(true)
                .hangTimeout(Duration.ofMinutes(2))
                .build();
        JsonRpcPeer peer = JsonRpcPeer.builder(transport).build();
        return peer;
    }
}
