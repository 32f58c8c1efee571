package dev.sluice.compatibility.boot;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.JsonNode;

/** Bridges in health, and the endpoint that lists and restarts servers. */
class ActuatorIT {

    private static final String READINESS = "/actuator/health/readiness";

    @RegisterExtension
    final Apps app = new Apps().onLoopback().with(HealthIT.DETAILS);

    @TempDir
    Path directory;

    @Test
    void aBridgeThatCannotLaunchMakesTheAppUnreadyUntilItCan() throws IOException {
        Path needed = directory.resolve("needed");
        app.bridge("files", "ok", "env.NEEDS=" + needed)
                .bridge("extra", "ok", "optional=true", "working-directory=" + needed)
                .with("management.endpoint.health.probes.enabled=true")
                .with("management.endpoint.health.group.readiness.include=readinessState,sluice")
                .start();
        Http http = app.http();
        assertThat(http.status("/actuator/sluice"))
                .as("the endpoint, by default")
                .isEqualTo(404);

        http.post("/mcp/extra", Messages.INITIALIZE);
        awaitState("extra", "FAILED");
        assertThat(http.status(READINESS)).isEqualTo(200);

        http.post("/mcp/files", Messages.INITIALIZE);
        awaitState("files", "FAILED");
        assertThat(http.status(READINESS)).isEqualTo(503);

        Files.createFile(needed);
        http.session("/mcp/files");
        assertThat(http.status(READINESS)).isEqualTo(200);
        assertThat(HealthIT.health(app).at("/details/bridge:files")).isEqualTo(Messages.parse("""
                {"state": "RUNNING", "optional": false, "children": 1, "sessions": 1, "restarts": 0}"""));
    }

    @Test
    void theEndpointListsChildrenAndSessionsWithNoSecretAndRestartsOneServer() {
        app.connect("files", "ok")
                .bridge("files", "ok", "isolation=shared", "env.KEY=SECRET")
                .with("management.endpoints.web.exposure.include=sluice")
                .start();
        Http http = app.http();
        Http.Session session = http.session("/mcp/files");
        String bridged = session.call("pid", "");
        String connected = app.call("files", "pid", "");

        JsonNode servers = http.json("/actuator/sluice");
        assertThat(servers.at("/connections/files/pid").asString()).isEqualTo(connected);
        assertThat(servers.at("/bridges/files/children/0/pid").asString()).isEqualTo(bridged);
        assertThat(servers.at("/bridges/files/sessions").size()).isOne();
        assertThat(servers.toString()).doesNotContain(session.id(), "SECRET");

        assertThat(restart("bridges/files")).isEqualTo(200);
        assertThat(session.call("pid", "")).isNotEqualTo(bridged);
        assertThat(app.call("files", "pid", "")).isEqualTo(connected);

        assertThat(restart("connections/files")).isEqualTo(200);
        assertThat(app.call("files", "pid", "")).isNotEqualTo(connected);
        assertThat(restart("bridges/other")).isEqualTo(404);
    }

    @Test
    void aSharedChildThatCannotComeBackFailsHealthAndItsRestart() throws IOException {
        Path needed = Files.createFile(directory.resolve("needed"));
        app.bridge("files", "ok", "isolation=shared", "env.NEEDS=" + needed)
                .with("management.endpoints.web.exposure.include=health,sluice")
                .start();
        Http.Session session = app.http().session("/mcp/files");

        Files.delete(needed);
        session.ask("die", "");

        awaitState("files", "FAILED");
        assertThat(HealthIT.health(app).at("/details/bridge:files/lastFailure").asString())
                .contains("the bridge's log");
        assertThat(restart("bridges/files")).isEqualTo(503);
    }

    private int restart(String server) {
        return app.http().postNothing("/actuator/sluice/" + server).statusCode();
    }

    private void awaitState(String bridge, String state) {
        await().atMost(Duration.ofMinutes(1))
                .untilAsserted(() -> assertThat(HealthIT.health(app)
                                .at("/details/bridge:" + bridge + "/state")
                                .asString())
                        .isEqualTo(state));
    }
}
