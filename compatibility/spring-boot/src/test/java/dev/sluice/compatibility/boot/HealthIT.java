package dev.sluice.compatibility.boot;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import tools.jackson.databind.JsonNode;

/** What Actuator shows over HTTP. */
class HealthIT {

    static final String DETAILS = "management.endpoint.health.show-details=always";

    @RegisterExtension
    final Apps app = new Apps().with(DETAILS).onLoopback().connect("files", "ok");

    @Test
    void followsAConnectionThroughARestartToItsEnd() {
        app.with("sluice.client.connections.files.max-restarts=1", "sluice.client.defaults.restart-window=1h")
                .with("sluice.client.defaults.keep-trying=false")
                .start();
        assertThat(health(app)).isEqualTo(Messages.parse("""
                {"status": "UP", "details": {"files": {"state": "RUNNING", "optional": false, "restarts": 0}}}"""));

        kill();
        JsonNode restarted = awaitHealth("UP RUNNING 1");
        assertThat(restarted.path("lastFailure").asString()).contains("code 3", "out of luck");
        assertThat(restarted.path("lastFailureAt").asString()).endsWith("Z");

        kill();
        awaitHealth("DOWN FAILED 1");
        assertThatThrownBy(() -> app.call("files", "pid", "")).hasMessageContaining("No restarts are left");
    }

    @Test
    void showsAPendingRestartWhichACloseCancels() {
        app.with("sluice.client.connections.files.restart-delay=1h").start();

        kill();
        awaitHealth("UP RESTARTING 0");

        app.clients().get(0).closeGracefully();
        awaitHealth("UP CLOSED 0");
    }

    @Test
    void canBeTurnedOff() {
        app.with("management.health.sluice.enabled=false").start();

        assertThat(app.http().json("/actuator/health").path("components").propertyNames())
                .contains("ping")
                .doesNotContain("sluice");
    }

    @Test
    void configpropsListsTheSettings() {
        app.with(
                        "management.endpoints.web.exposure.include=configprops",
                        "sluice.client.connections.files.exit-grace=1s")
                .start();

        assertThat(app.http().json("/actuator/configprops/sluice").toString())
                .contains("exitGrace")
                .doesNotContain("Cannot serialize");
    }

    static JsonNode health(Apps app) {
        return app.http().json("/actuator/health").requiredAt("/components/sluice");
    }

    private void kill() {
        assertThatThrownBy(() -> app.call("files", "die", "")).hasMessageContaining("code 3");
    }

    private JsonNode awaitHealth(String summary) {
        return await().atMost(Duration.ofSeconds(30))
                .until(() -> health(app), health -> summary(health).equals(summary))
                .at("/details/files");
    }

    private static String summary(JsonNode health) {
        JsonNode files = health.at("/details/files");
        return health.path("status").asString() + " " + files.path("state").asString() + " " + files.path("restarts");
    }
}
