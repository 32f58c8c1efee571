package dev.sluice.compatibility.boot;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.context.ConfigurableApplicationContext;

/** Bridges that properties mount in a WebFlux app. */
class BridgeIT {

    private static final String SERVERS = "sluice.bridge.servers.";

    @RegisterExtension
    final Apps app = new Apps().onLoopback();

    @Test
    void eachServerHasItsOwnPathChildAndLimits() {
        mount("files", "env.API_KEY=k", "max-children=1", "max-body-bytes=1KB");
        mount("notes", "path=/api/notes", "environment=inherit", "allowed-origins=https://app.example.com");
        app.start();
        Http http = app.http();
        assertThat(Apps.children()).isEmpty();

        String files = http.initialize("/mcp/files");
        String notes = http.initialize("/api/notes");

        assertThat(http.call("/mcp/files", files, "env", "API_KEY")).isEqualTo("k");
        assertThat(http.call("/mcp/files", files, "env", "APP_SECRET")).isEqualTo("unset");
        assertThat(http.call("/api/notes", notes, "env", "APP_SECRET")).isEqualTo("hunter2");
        assertThat(status("/mcp/notes")).isEqualTo(404);
        assertThat(status("/mcp/files")).isEqualTo(503);
        assertThat(http.post("/mcp/files", " ".repeat(1024) + Messages.INITIALIZE)
                        .statusCode())
                .isEqualTo(413);
        assertThat(status("/mcp/files", "Origin", "https://app.example.com")).isEqualTo(403);
        assertThat(status("/api/notes", "Origin", "https://app.example.com")).isEqualTo(200);
    }

    @Test
    void stoppingTheAppEndsStreamsLetsARunningCallFinishAndClosesTheChildren(@TempDir Path directory) throws Exception {
        mount("busy", "drain-timeout=2m");
        mount("idle");
        ConfigurableApplicationContext context =
                app.with("spring.lifecycle.timeout-per-shutdown-phase=3m").start();
        Http http = app.http();
        Path release = directory.resolve("release");
        String busy = http.initialize("/mcp/busy");
        Stream<String> busyEvents = http.stream("/mcp/busy", busy, null);
        Stream<String> idleEvents = http.stream("/mcp/idle", http.initialize("/mcp/idle"), null);
        Stream<String> call = http.stream("/mcp/busy", busy, Messages.call(1, "hold", "value", release.toString()));
        assertThat(Apps.children()).hasSize(2);

        // Not on the common pool, which may have one thread, and on which the HTTP client completes its futures.
        CompletableFuture<Void> stopped = CompletableFuture.runAsync(context::close, task -> new Thread(task).start());

        // Each of these returns at the stream's end, and would throw if the connection were cut instead.
        assertThat(busyEvents.toList()).noneMatch(line -> line.contains("released"));
        assertThat(idleEvents.toList()).noneMatch(line -> line.startsWith("data:"));
        assertThat(http.post("/mcp/busy", Messages.INITIALIZE).statusCode()).isEqualTo(503);
        assertThat(stopped).isNotDone();
        Files.createFile(release);
        assertThat(call.toList()).anyMatch(line -> line.contains("released"));
        stopped.join();
        assertThat(Apps.children()).isEmpty();
    }

    @Test
    void variablesAloneCanMountOne() {
        app.withVariable("SLUICE_BRIDGE_SERVERS_FILES_COMMAND", "node")
                .withVariable("SLUICE_BRIDGE_SERVERS_FILES_ARGS", Apps.SERVER + ",ok")
                .withVariable("SLUICE_BRIDGE_SERVERS_FILES_MAXCHILDREN", "1")
                .start();

        assertThat(status("/mcp/files")).isEqualTo(200);
        assertThat(status("/mcp/files")).isEqualTo(503);
    }

    @Test
    void noneIsMountedWithTheStarterOff() {
        mount("files");
        app.with("sluice.enabled=false").start();

        assertThat(status("/mcp/files")).isEqualTo(404);
    }

    @Test
    void anAppThatIsNotOnWebFluxIsToldSo() {
        mount("files");
        app.with("spring.main.web-application-type=none");

        assertThatThrownBy(app::start).hasMessageContaining("this is not a WebFlux app");
    }

    private void mount(String name, String... options) {
        String prefix = SERVERS + name + ".";
        app.with(prefix + "command=node", prefix + "args[0]=" + Apps.SERVER, prefix + "args[1]=ok");
        Stream.of(options).forEach(option -> app.with(prefix + option));
    }

    private int status(String path, String... headers) {
        return app.http().post(path, Messages.INITIALIZE, headers).statusCode();
    }
}
