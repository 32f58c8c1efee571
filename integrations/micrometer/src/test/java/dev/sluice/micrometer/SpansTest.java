package dev.sluice.micrometer;

import static dev.sluice.micrometer.Telemetry.PATIENCE;
import static dev.sluice.micrometer.Telemetry.json;
import static io.opentelemetry.api.trace.SpanKind.CLIENT;
import static io.opentelemetry.api.trace.SpanKind.INTERNAL;
import static io.opentelemetry.api.trace.SpanKind.SERVER;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.Interceptor;
import dev.sluice.transport.Interceptor.Direction;
import dev.sluice.transport.Interceptor.Request;
import io.micrometer.observation.Observation;
import io.micrometer.observation.contextpropagation.ObservationThreadLocalAccessor;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.sdk.trace.data.SpanData;
import io.opentelemetry.sdk.trace.data.StatusData;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Hooks;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.util.context.Context;
import tools.jackson.databind.JsonNode;

/** The spans, as OpenTelemetry's SDK exports them. */
class SpansTest {

    private final Telemetry telemetry = new Telemetry().withTracing();
    private final Peers peers = new Peers(telemetry);

    @AfterEach
    void close() {
        peers.close();
    }

    @Test
    void theServersSpanIsAChildOfTheClientsThroughTraceparent() {
        JsonNode params = json("{'name':'forecast','_meta':{'progressToken':7}}");

        peers.client.request("tools/call", params).block(PATIENCE);

        SpanData client = telemetry.span(CLIENT, "tools/call forecast");
        SpanData server = telemetry.span(SERVER, "tools/call forecast");
        assertThat(server.getTraceId()).isEqualTo(client.getTraceId());
        assertThat(server.getParentSpanId()).isEqualTo(client.getSpanId());
        assertThat(peers.received)
                .containsExactly(json(
                        "{'name':'forecast','_meta':{'progressToken':7,'traceparent':'00-%s-%s-01'}}",
                        client.getTraceId(), client.getSpanId()));
        assertThat(params).isEqualTo(json("{'name':'forecast','_meta':{'progressToken':7}}"));
    }

    @Test
    void aSpanHasOnlyTheAttributesThatApply() {
        peers.call("tools/call", "{'name':'forecast'}");

        assertThat(attributes(telemetry.span(SERVER, "tools/call forecast")))
                .isEqualTo(Map.of(
                        "sluice.name", "weather",
                        "mcp.method.name", "tools/call",
                        "gen_ai.operation.name", "execute_tool",
                        "gen_ai.tool.name", "forecast",
                        "network.transport", "pipe",
                        "jsonrpc.request.id",
                                attributes(telemetry.span(CLIENT, "tools/call forecast"))
                                        .get("jsonrpc.request.id")));
    }

    @Test
    void aNamePastTheLimitOnTagsIsStillAnAttributeButNotPartOfTheSpansName() {
        for (int i = 0; i <= TagValues.MAX_UNPROVEN; i++) {
            peers.call("tools/call", "{'name':'tool-%d','do':-32602}", i);
        }

        assertThat(attributes(telemetry.span(SERVER, "tools/call")))
                .containsEntry("gen_ai.tool.name", "tool-" + TagValues.MAX_UNPROVEN);
    }

    @Test
    void aCallersMistakeIsAnErrorOfTheClientsSpanOnly() {
        peers.call("prompts/get", "{'name':'review','do':-32602}");

        SpanData client = telemetry.span(CLIENT, "prompts/get review");
        SpanData server = telemetry.span(SERVER, "prompts/get review");
        assertThat(client.getStatus()).isEqualTo(StatusData.create(StatusCode.ERROR, "-32602"));
        assertThat(attributes(client)).containsEntry("error.type", "-32602");
        assertThat(server.getStatus().getStatusCode()).isNotEqualTo(StatusCode.ERROR);
        assertThat(attributes(server))
                .containsEntry("rpc.status_code", "-32602")
                .doesNotContainKey("error.type");
    }

    @ParameterizedTest
    @ValueSource(strings = {"'succeed'", "'tool_error'", "'throw'", "-32000"})
    void noArgumentResultOrErrorMessageIsRecorded(String what) {
        peers.call("tools/call", "{'name':'login','arguments':{'password':'%s'},'do':%s}", Peers.SECRET, what);
        peers.call("resources/read", "{'uri':'db://ann:%s@db/users','do':%s}", Peers.SECRET, what);

        assertThat(telemetry.spans.getFinishedSpanItems()).hasSize(4).allSatisfy(span -> {
            assertThat(span.toString()).doesNotContain(Peers.SECRET);
            assertThat(span.getEvents())
                    .noneMatch(event -> event.getAttributes().toString().contains(Peers.SECRET));
        });
        assertThat(telemetry.prometheus.scrape()).contains("login").doesNotContain(Peers.SECRET);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aCallIsAChildOfTheObservationInItsContextOrOnItsThread(boolean inContext) {
        Observation job = Observation.start("job", telemetry.observations);
        Mono<JsonNode> ping = peers.client.request("ping", null);

        if (inContext) {
            ping.contextWrite(Context.of(ObservationThreadLocalAccessor.KEY, job))
                    .block(PATIENCE);
        } else {
            job.scoped(() -> ping.block(PATIENCE));
        }
        job.stop();

        assertThat(telemetry.span(CLIENT, "ping").getParentSpanId())
                .isEqualTo(telemetry.span(INTERNAL, "job").getSpanId());
    }

    @Test
    void oneCallsTraceDoesNotLeakIntoTheNext() {
        peers.client
                .request("ping", null)
                .then(peers.client.request("tools/list", null))
                .block(PATIENCE);

        assertThat(telemetry.span(SERVER, "tools/list").getTraceId())
                .isNotEqualTo(telemetry.span(SERVER, "ping").getTraceId());
        assertThat(telemetry.observations.getCurrentObservation()).isNull();
    }

    @Test
    void aRequestThatAHandlerMakesIsAChildOfItsSpan() {
        try (Peers asking = new Peers(
                telemetry,
                server -> server.onRequest(
                        "tools/call",
                        call -> Mono.just("on another thread")
                                .publishOn(Schedulers.parallel())
                                .then(call.peer().request("roots/list", null))))) {
            asking.call("tools/call", "{'name':'ask'}");
        }

        assertThat(telemetry.span(CLIENT, "roots/list").getParentSpanId())
                .isEqualTo(telemetry.span(SERVER, "tools/call ask").getSpanId());
    }

    @Test
    void withReactorsContextPropagationAHandlerOnASchedulerIsInTheSpan() {
        Hooks.enableAutomaticContextPropagation();
        try (Peers blocking = new Peers(
                telemetry,
                server -> server.handlerScheduler(Schedulers.boundedElastic())
                        .onRequest(
                                "ping",
                                call -> Mono.just(json(
                                        "{'span':'%s'}",
                                        Span.current().getSpanContext().getSpanId()))))) {
            JsonNode result = blocking.client.request("ping", null).block(PATIENCE);

            assertThat(result.path("span").stringValue())
                    .isEqualTo(telemetry.span(SERVER, "ping").getSpanId());
        } finally {
            Hooks.disableAutomaticContextPropagation();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"null", "[]", "'text'", "{'traceparent':7}", "{'traceparent':'00-junk'}"})
    void aRequestWithNoUsableTraceparentBeginsATrace(String meta) {
        assertThat(intercept(telemetry, Direction.INBOUND, json("{'_meta':%s}", meta)))
                .isEqualTo(json("{'_meta':%s}", meta));

        assertThat(telemetry.span(SERVER, "ping").getParentSpanContext().isValid())
                .isFalse();
    }

    @Test
    void parametersThatAreAnArrayGoOutUnchanged() {
        JsonNode params = json("{'params':[1,2]}").path("params");

        assertThat(intercept(telemetry, Direction.OUTBOUND, params)).isSameAs(params);
    }

    @Test
    void withNoTracerAClientsTraceparentIsPassedOnUntouched() {
        JsonNode params = json("{'_meta':{'traceparent':'00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01'}}");

        assertThat(intercept(new Telemetry(), Direction.FORWARDED, params)).isSameAs(params);
    }

    /** Returns the parameters that the interceptor passes on. */
    private static JsonNode intercept(Telemetry telemetry, Direction direction, JsonNode params) {
        Interceptor interceptor = new ObservationInterceptor(telemetry.observations, "test");
        Request request = new Request(direction, json("{'id':1}").path("id"), "ping", params);
        return interceptor
                .intercept(request, passed -> Mono.just(passed.params()))
                .block(PATIENCE);
    }

    static Map<String, Object> attributes(SpanData span) {
        Map<String, Object> attributes = new HashMap<>();
        span.getAttributes().forEach((key, value) -> attributes.put(key.getKey(), value));
        return attributes;
    }
}
