package dev.sluice.benchmarks.peers;

import dev.sluice.micrometer.ObservationInterceptor;
import dev.sluice.micrometer.SluiceMeters;
import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.Transport;
import dev.sluice.transport.stdio.server.StdioServerTransport;
import io.micrometer.core.instrument.observation.DefaultMeterObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** An echo server on Sluice with the meters that the starter turns on, recorded in a Prometheus registry. */
public final class MeteredServer {
    private static final JsonNodeFactory JSON = JsonNodeFactory.instance;

    private MeteredServer() {}

    public static void main(String[] args) {
        Transport transport = StdioServerTransport.builder().build();
        PrometheusMeterRegistry meters = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
        meters.config().meterFilter(SluiceMeters.durationBuckets());
        ObservationRegistry observations = ObservationRegistry.create();
        // Spring Boot 4.2 leaves out the timer of running calls too.
        observations
                .observationConfig()
                .observationHandler(new DefaultMeterObservationHandler(
                        meters, DefaultMeterObservationHandler.IgnoredMeters.LONG_TASK_TIMER));
        new SluiceMeters(meters).watchTransport("echo", transport);
        JsonRpcPeer.builder(transport)
                .interceptor(new ObservationInterceptor(observations, "echo"))
                .onRequest("initialize", call -> Mono.just(JSON.objectNode().put("protocolVersion", "2025-11-25")))
                .onRequest(
                        "tools/call",
                        call -> Mono.just(echo(call.params().path("arguments").path("text"))))
                .build()
                .serve()
                .block();
    }

    private static JsonNode echo(JsonNode text) {
        ObjectNode result = JSON.objectNode();
        result.putArray("content").addObject().put("type", "text").set("text", text);
        return result;
    }
}
