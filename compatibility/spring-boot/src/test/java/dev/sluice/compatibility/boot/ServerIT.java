package dev.sluice.compatibility.boot;

import static dev.sluice.compatibility.boot.Messages.INITIALIZE;
import static dev.sluice.compatibility.boot.Messages.INITIALIZED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.sluice.testing.LinuxOnly;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The app's executable jar as a stdio server, with its properties in a file. */
class ServerIT {

    private static final String NO_WEB = "--spring.main.web-application-type=none";

    @TempDir
    Path directory;

    @Test
    void answersWhatWasPipedInAndExitsWithOnlyRepliesOnStdout() throws Exception {
        try (AppProcess app = server(NO_WEB)) {
            app.send(INITIALIZE, INITIALIZED, Messages.call(1, "echo", "text", "grüße"));
            app.endInput();

            assertThat(app.exitCode()).isZero();
            assertThat(app.replies()).hasSize(2);
            assertThat(Messages.text(app.replies().get(1))).contains("grüße");
            assertThat(app.stderr())
                    .contains(":: Spring Boot ::", "(v" + System.getProperty("expected.boot") + ")")
                    .contains("Started App", "printed gr", "logged gr", "tools destroyed")
                    .doesNotContain("ERROR");
        }
    }

    @Test
    void exitsThoughAWebServerAndARunnerWouldKeepItAlive() throws Exception {
        try (AppProcess app = server(
                "--server.address=127.0.0.1", "--server.port=0", "--app.block", "--spring.ai.mcp.server.type=ASYNC")) {
            app.send(INITIALIZE, INITIALIZED, Messages.call(1, "echo", "text", "async"));
            app.endInput();

            assertThat(app.exitCode()).isZero();
            assertThat(Messages.text(app.replies().get(1))).contains("async");
            assertThat(app.stderr()).contains("Netty started", "tools destroyed");
        }
    }

    @Test
    @LinuxOnly("SIGTERM")
    void answersARunningCallAfterSigtermWhileItsBeansStillWork() throws Exception {
        Path release = directory.resolve("release");
        try (AppProcess app = server(NO_WEB)) {
            app.awaitStderr("Started App");
            app.send(INITIALIZE, INITIALIZED, Messages.call(1, "hold", "file", release.toString()));
            app.awaitStderr("holding");
            app.send(Messages.call(2, "echo", "text", "not held up"));
            app.awaitStdout("not held up");

            app.terminate();
            await().atMost(Duration.ofSeconds(20)).until(app::refusesInput);
            assertThat(app.stderr()).doesNotContain("tools destroyed");
            Files.createFile(release);

            assertThat(app.exitCode()).isEqualTo(143);
            assertThat(Messages.text(app.replies().get(2))).contains("released");
            assertThat(app.stderr()).contains("tools destroyed");
        }
    }

    @Test
    void aLinePastTheLimitEndsEvenALazyAppWithCodeOne() throws Exception {
        try (AppProcess app =
                server(NO_WEB, "--sluice.server.max-line-bytes=1KB", "--spring.main.lazy-initialization=true")) {
            app.send(INITIALIZE, "x".repeat(1024));

            assertThat(app.exitCode()).isEqualTo(1);
            assertThat(app.replies()).hasSize(1);
            assertThat(app.stderr()).contains("maxLineBytes");
        }
    }

    @Test
    void aWebAppThatAsksToStayOutlivesItsInput() throws Exception {
        try (AppProcess app =
                server("--server.address=127.0.0.1", "--server.port=0", "--sluice.server.exit-on-close=false")) {
            app.endInput();
            app.awaitStderr("Started App");
            Http http = Http.fromLog(app.stderr());

            await().during(Duration.ofSeconds(3))
                    .atMost(Duration.ofMinutes(1))
                    .until(() -> http.json("/actuator/health").path("status").asString(), "UP"::equals);
        }
    }

    @Test
    void anAppThatFailsToStartSaysWhyOnStderrAndExits() throws Exception {
        try (AppProcess app = server(NO_WEB, "--sluice.server.max-line-bytes=0")) {
            assertThat(app.exitCode()).isEqualTo(1);
            assertThat(app.stdout()).isEmpty();
            assertThat(app.stderr())
                    .contains("APPLICATION FAILED TO START", "sluice.server.max-line-bytes is not valid");
        }
    }

    @Test
    void aConsoleAppenderThatLog4jOpenedBeforeTheAppStartedMovesToStderrToo() throws Exception {
        Files.writeString(directory.resolve("log4j2.xml"), """
                <Configuration>
                  <Appenders><Console name="out"><PatternLayout pattern="Log4j: %m%n"/></Console></Appenders>
                  <Loggers><Root level="info"><AppenderRef ref="out"/></Root></Loggers>
                </Configuration>
                """);
        try (AppProcess app = AppProcess.without(
                directory, "logback-.*|log4j-to-slf4j-.*", NO_WEB, "--spring.ai.mcp.server.stdio=true")) {
            app.endInput();

            assertThat(app.exitCode()).as(app.stderr()).isZero();
            assertThat(app.stdout()).isEmpty();
            assertThat(app.stderr()).contains("Log4j: Started");
        }
    }

    @Test
    void aBootClientCallsABootServerAlsoWhileItsJvmShutsDown() throws Exception {
        List<String> server = AppProcess.jar(NO_WEB, "--spring.ai.mcp.server.stdio=true");
        Files.writeString(
                directory.resolve("servers.json"),
                "{\"mcpServers\":{\"boot\":{\"command\":%s,\"args\":%s}}}"
                        .formatted(Messages.write(server.get(0)), Messages.write(server.subList(1, server.size()))));
        List<String> client = AppProcess.jar(
                NO_WEB,
                "--app.call",
                "--spring.ai.mcp.server.enabled=false",
                "--spring.ai.mcp.client.request-timeout=2m",
                "--spring.ai.mcp.client.stdio.servers-configuration=file:servers.json",
                "--sluice.client.connections.boot.max-stderr-line-bytes=1KB",
                "--sluice.client.connections.boot.exit-grace=1m");
        try (AppProcess app = new AppProcess(directory, client)) {
            assertThat(app.exitCode()).as(app.stdout()).isZero();
            assertThat(app.stdout())
                    .containsPattern("The server said .*hello")
                    .containsPattern("The server said .*goodbye")
                    .containsPattern("dev.sluice.connection.boot.*Subprocess stderr: .*tools destroyed");
        }
    }

    private AppProcess server(String... args) throws IOException {
        Files.writeString(directory.resolve("application.properties"), "spring.ai.mcp.server.stdio=true\n");
        return new AppProcess(directory, AppProcess.jar(args));
    }
}
