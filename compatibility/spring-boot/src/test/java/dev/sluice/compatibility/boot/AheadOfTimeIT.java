package dev.sluice.compatibility.boot;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.testing.NodePackages;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** The app as {@code process-aot} has built it, with no bridge and no connection. */
class AheadOfTimeIT {

    @Test
    void servesTheBridgeAndTheConnectionsThatItGetsAtItsLaunch(@TempDir Path directory) throws Exception {
        Path file = Files.writeString(directory.resolve("servers.json"), """
                {"mcpServers": {
                  "files": {"command": "node", "args": [%s, "ok", "here"]},
                  "missing": {"command": "no-such-program"}}}
                """.formatted(Messages.write(Apps.SERVER)));
        NodePackages.requireNode();
        List<String> command = new ArrayList<>(AppProcess.jar(
                "--server.address=127.0.0.1",
                "--server.port=0",
                "--" + HealthIT.DETAILS,
                "--management.endpoints.web.exposure.include=health,sluice",
                "--sluice.bridge.servers-configuration=" + file.toUri(),
                "--" + Apps.STDIO + "servers-configuration=" + file.toUri(),
                "--sluice.client.connections.missing.optional=true"));
        command.add(1, "-Dspring.aot.enabled=true");

        try (AppProcess app = new AppProcess(directory, command)) {
            app.awaitStdout("Started App");
            Http http = Http.fromLog(app.stdout());

            assertThat(app.stdout()).contains("Starting AOT-processed App", "\"files\" at /mcp/files");
            assertThat(http.session("/mcp/files").call("args", "")).isEqualTo("here");
            JsonNode health = http.json("/actuator/health").at("/components/sluice/details");
            assertThat(Stream.of("bridge:files", "files", "missing"))
                    .map(name -> health.path(name).path("state").asString())
                    .containsExactly("RUNNING", "RUNNING", "FAILED");
            assertThat(http.json("/actuator/sluice")
                            .at("/bridges/files/sessions")
                            .size())
                    .isOne();
        }
    }
}
