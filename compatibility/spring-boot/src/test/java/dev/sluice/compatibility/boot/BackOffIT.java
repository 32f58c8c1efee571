package dev.sluice.compatibility.boot;

import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.mcp.SluiceServerTransportProvider;
import dev.sluice.testing.Jvm;
import io.modelcontextprotocol.client.transport.StdioClientTransport;
import io.modelcontextprotocol.server.transport.StdioServerTransportProvider;
import io.modelcontextprotocol.spec.McpServerTransportProvider;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.ai.mcp.client.common.autoconfigure.NamedClientMcpTransport;
import org.springframework.ai.mcp.client.common.autoconfigure.StdioTransportAutoConfiguration;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.test.context.TestContextManager;

/** Where the starter stays out of the way. */
class BackOffIT {

    private static final String SPRING_AI = "spring-ai-.*|mcp-.*";
    private static final String NO_WEB = "--spring.main.web-application-type=none";
    private static final String STDIO_SERVER = "--spring.ai.mcp.server.stdio=true";

    @RegisterExtension
    final Apps app = new Apps().connect("files", "ok");

    @TempDir
    Path directory;

    @Test
    @SuppressWarnings("unchecked")
    void turnedOffItLeavesSpringAiItsOwnClientTransport() {
        ApplicationContext context = app.with("sluice.enabled=false", "spring.ai.mcp.client.initialized=false")
                .start();

        List<NamedClientMcpTransport> transports = context.getBean("stdioTransports", List.class);
        assertThat(transports).singleElement().matches(named -> named.transport() instanceof StdioClientTransport);
    }

    @Test
    void anAppThatExcludesSpringAisStdioTransportsGetsNone() {
        app.with("spring.autoconfigure.exclude=" + StdioTransportAutoConfiguration.class.getName())
                .start();

        assertThat(app.clients()).isEmpty();
    }

    @Test
    void withSpringAisClientOffItsSettingsAreNotChecked() {
        ApplicationContext context = app.with(
                        "spring.ai.mcp.client.enabled=false", "sluice.client.connections.other.optional=true")
                .start();

        assertThat(context.containsBean("stdioTransports")).isFalse();
    }

    @Test
    void turnedOffItLeavesStdoutAlone() throws Exception {
        try (AppProcess server =
                new AppProcess(directory, AppProcess.jar(NO_WEB, STDIO_SERVER, "--sluice.enabled=false"))) {
            server.awaitStdout("Started App");
        }
    }

    @Test
    void anAppWithAServerTransportOfItsOwnGetsStdoutBack() throws Exception {
        try (AppProcess server = new AppProcess(directory, Jvm.command(OwnTransport.class, NO_WEB, STDIO_SERVER))) {
            server.send(Messages.INITIALIZE);
            server.awaitStdout("\"serverInfo\"");
        }
    }

    @Test
    void aSpringBootTestOfAServerIsNotEndedByTheEndOfInput() throws Exception {
        try (AppProcess runner = new AppProcess(directory, Jvm.command(ContextLoads.class))) {
            runner.endInput();
            runner.awaitStdout("Transports of Sluice's: 0");
        }
    }

    @Test
    void aStatelessAppIsToldThatItHasNoServerAndIsNotKeptAlive() throws Exception {
        List<String> command = AppProcess.jar(NO_WEB, STDIO_SERVER, "--spring.ai.mcp.server.protocol=STATELESS");
        try (AppProcess server = new AppProcess(directory, command)) {
            assertThat(server.exitCode()).isZero();
            assertThat(server.stderr()).contains("but there is no server");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {SPRING_AI, "spring-ai-autoconfigure-mcp-server.*"})
    void anAppStartsWithoutTheLibrariesThatItDoesNotUse(String jars) throws Exception {
        try (AppProcess bare = AppProcess.without(
                directory,
                jars + "|micrometer-core.*|.*actuator.*|.*metrics.*|.*health.*|.*webflux-\\d.*|spring-web.*",
                NO_WEB,
                STDIO_SERVER)) {
            assertThat(bare.exitCode()).as(bare.stdout()).isZero();
            assertThat(bare.stdout()).contains("Started");
        }
    }

    @Test
    void aBridgeNeedsNeitherSpringAiNorTheSdk() throws Exception {
        try (AppProcess bare = AppProcess.without(
                directory,
                SPRING_AI,
                "--server.address=127.0.0.1",
                "--server.port=0",
                "--sluice.bridge.servers.files.command=node",
                "--sluice.bridge.servers.files.args=" + Apps.SERVER + ",ok,here")) {
            bare.awaitStdout("Started");
            Http http = Http.fromLog(bare.stdout());

            assertThat(http.session("/mcp/files").call("args", "")).isEqualTo("here");
        }
    }

    @EnableAutoConfiguration
    static class OwnTransport {
        public static void main(String[] args) {
            SpringApplication.run(OwnTransport.class, args);
        }

        @Bean
        McpServerTransportProvider transport() {
            return new StdioServerTransportProvider(Apps.mapper());
        }
    }

    /** Loads a context as JUnit's extension would. */
    static class ContextLoads {
        @SpringBootTest(
                classes = App.class,
                properties = {"spring.ai.mcp.server.stdio=true", "spring.main.web-application-type=none"})
        static class Case {}

        public static void main(String[] args) {
            ApplicationContext context =
                    new TestContextManager(Case.class).getTestContext().getApplicationContext();
            System.out.println("Transports of Sluice's: "
                    + context.getBeanNamesForType(SluiceServerTransportProvider.class).length);
        }
    }
}
