package dev.sluice.micrometer;

import static dev.sluice.micrometer.Telemetry.json;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.Transport;
import dev.sluice.transport.stdio.server.StdioServerTransport;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.micrometer.tracing.otel.bridge.EventPublishingContextWrapper;
import io.micrometer.tracing.otel.bridge.Slf4JEventListener;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.context.ContextStorage;
import io.opentelemetry.sdk.trace.ReadableSpan;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintStream;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

/** A Sluice server with a tracer of its own, to be run as a child. */
final class TracedServer {

    private TracedServer() {}

    public static void main(String[] args) {
        ContextStorage.addWrapper(new EventPublishingContextWrapper(new Slf4JEventListener()::onEvent));
        Telemetry telemetry = new Telemetry().withTracing();
        PrometheusMeterRegistry prometheus = telemetry.prometheus;
        ObservationRegistry observations = telemetry.observations;

        Transport transport = StdioServerTransport.builder().build();
        new SluiceMeters(prometheus).watchTransport("weather", transport);
        JsonRpcPeer peer = JsonRpcPeer.builder(transport)
                .interceptor(new ObservationInterceptor(observations, "weather"))
                .onRequest("initialize", call -> Mono.just(handshake()))
                .onRequest(
                        "tools/call",
                        call -> Mono.just(run(call.params().path("name").asString())))
                .build();
        peer.serve().block();
    }

    private static JsonNode handshake() {
        return json("{'protocolVersion':'2025-11-25','capabilities':{'tools':{}},"
                + "'serverInfo':{'name':'weather','version':'1'}}");
    }

    /** The tool {@code junk} spoils stdout. Any other logs a line, and tells which span is its span's parent. */
    private static JsonNode run(String tool) {
        if (tool.equals("junk")) {
            new PrintStream(new FileOutputStream(FileDescriptor.out), true, UTF_8).print("Loading...\n");
        }
        LoggerFactory.getLogger(TracedServer.class).info("Running {}", tool);
        String parent = ((ReadableSpan) Span.current()).getParentSpanContext().getSpanId();
        return json("{'content':[{'type':'text','text':'%s'}]}", parent);
    }
}
