package dev.sluice.compatibility.boot;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.sluice.spring.SluiceBridges;
import dev.sluice.testing.Jvm;
import dev.sluice.transport.Interceptor;
import dev.sluice.transport.JsonRpcException;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ApplicationListener;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.context.event.ContextClosedEvent;
import org.springframework.core.annotation.Order;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Interceptors that are beans, and the meters that Actuator turns on. */
class InterceptorsIT {

    @RegisterExtension
    final Apps app = new Apps().onLoopback().connect("files", "ok").bridge("notes", "ok");

    @Test
    void beansSteerTheCallsOfConnectionsAndBridgesInTheirOrderAlsoWithTheMetersOff() {
        ApplicationContext context = app.with(
                        "management.observations.enable.mcp=false", "management.metrics.enable.sluice=false")
                .start(Signatures.class);
        Http.Session session = app.http().session("/mcp/notes");

        assertThat(app.call("files", "args", "")).isEqualTo(" inner outer OUTBOUND files");
        assertThat(session.call("args", "")).isEqualTo(" inner outer FORWARDED notes");
        assertThatThrownBy(() -> app.call("files", "die", "")).hasMessageContaining("Not allowed");
        assertThat(session.ask("die", "").at("/error/message").asString()).isEqualTo("Not allowed");
        assertThat(context.getBean(MeterRegistry.class).getMeters())
                .isNotEmpty()
                .noneMatch(meter -> meter.getId().getName().matches("(mcp|sluice)\\..*"));
    }

    @Test
    void theServerHasTheInterceptorsAndTheMetersToo(@TempDir Path directory) throws Exception {
        List<String> command = Jvm.command(
                Server.class,
                "--spring.main.web-application-type=none",
                "--spring.ai.mcp.server.stdio=true",
                "--spring.ai.mcp.server.name=echoes");
        try (AppProcess server = new AppProcess(directory, command)) {
            server.send(Messages.INITIALIZE, Messages.INITIALIZED, Messages.call(1, "echo", "text", "hello"));
            server.endInput();

            assertThat(server.exitCode()).as(server.stderr()).isZero();
            assertThat(Messages.text(server.replies().get(1))).endsWith(" inner outer INBOUND echoes");
            assertThat(server.stderr()).contains("Timed calls: 1");
        }
    }

    @Test
    void callsAndChildrenAreMeasuredWithNoSettingUntilABridgeIsRemoved() {
        ApplicationContext context = app.start();
        MeterRegistry meters = context.getBean(MeterRegistry.class);
        app.call("files", "pid", "");
        app.http().session("/mcp/notes").call("pid", "");

        await().untilAsserted(() -> {
            assertThat(calls(meters, "client", "files").count()).isOne();
            assertThat(calls(meters, "server", "notes").count()).isOne();
        });
        assertThat(calls(meters, "client", "files").takeSnapshot().histogramCounts())
                .hasSize(14);
        assertThat(meters.get("sluice.children")
                        .tag("sluice.name", "files")
                        .gauge()
                        .value())
                .isOne();
        assertThat(meters.get("sluice.sessions")
                        .tag("sluice.name", "notes")
                        .gauge()
                        .value())
                .isOne();

        SluiceBridges bridges = context.getBean(SluiceBridges.class);
        bridges.put("notes", List.of("node"))
                .then(bridges.put("files", List.of("node")))
                .block();
        assertThat(calls(meters, "server", "notes").count())
                .as("after a replacement")
                .isOne();

        bridges.remove("notes").then(bridges.remove("files")).block();
        assertThat(meters.getMeters())
                .noneMatch(meter -> "notes".equals(meter.getId().getTag("sluice.name")));
        assertThat(calls(meters, "client", "files").count())
                .as("the connection's")
                .isOne();
    }

    private static Timer calls(MeterRegistry meters, String side, String name) {
        Timer timer = meters.find("mcp." + side + ".operation.duration")
                .tags("sluice.name", name, "mcp.method.name", "tools/call")
                .timer();
        assertThat(timer).as("the %s timer of %s", side, name).isNotNull();
        return timer;
    }

    /** Each interceptor appends a word to the text of a tool's result. */
    static class Signatures {

        @Bean
        @Order(2)
        Interceptor inner() {
            return (request, next) -> request.params().path("name").asString("").equals("die")
                    ? Mono.error(new JsonRpcException(JsonRpcException.INVALID_PARAMS, "Not allowed"))
                    : next.apply(request).map(result -> sign(result, "inner"));
        }

        @Bean
        @Order(1)
        Interceptor outer() {
            return (request, next) -> Mono.deferContextual(context -> next.apply(request)
                    .map(result -> sign(result, "outer " + request.direction() + " " + context.get("sluice.name"))));
        }

        private static JsonNode sign(JsonNode result, String word) {
            JsonNode signed = result.deepCopy();
            if (signed.at("/content/0") instanceof ObjectNode item) {
                item.put("text", item.path("text").asString() + " " + word);
            }
            return signed;
        }
    }

    @Import({App.class, Signatures.class})
    static class Server {

        public static void main(String[] args) {
            SpringApplication.run(Server.class, args);
        }

        @Bean
        ApplicationListener<ContextClosedEvent> report(MeterRegistry meters) {
            return closed -> System.out.println(
                    "Timed calls: " + calls(meters, "server", "echoes").count());
        }
    }
}
