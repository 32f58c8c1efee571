package dev.sluice.mcp;

import static dev.sluice.mcp.SessionTools.async;
import static dev.sluice.mcp.SessionTools.sync;
import static dev.sluice.mcp.Wire.PATIENCE;
import static dev.sluice.mcp.Wire.json;
import static dev.sluice.mcp.Wire.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.transport.TransportAlreadyStartedException;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.server.McpServerFeatures.AsyncToolSpecification;
import io.modelcontextprotocol.server.McpServerFeatures.SyncToolSpecification;
import io.modelcontextprotocol.spec.McpError;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.ProgressNotification;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import tools.jackson.databind.JsonNode;

class SessionServerTest {

    private final Wire client = new Wire();
    private final Gate gate = new Gate();
    private final SluiceServerTransportProvider provider =
            new SluiceServerTransportProvider(client.transport, McpJsonDefaults.getMapper());
    private final SyncToolSpecification blocks = sync("blocks", (exchange, request) -> {
        gate.pass();
        return "passed";
    });

    @AfterEach
    void close() throws IOException {
        gate.open();
        client.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"})
    void everyVersionOfTheSdkIsAgreedTo(String version) throws IOException {
        McpServer.sync(provider).build();

        assertThat(hello(version).at("/result/protocolVersion").stringValue()).isEqualTo(version);
    }

    @Test
    void aSyncToolThatBlocksDoesNotStopTheReadingAndIsAnsweredAfterEndOfInput() throws Exception {
        serve(blocks);
        call(1, "blocks");
        gate.awaitArrival();

        client.send("'id':2,'method':'ping'");
        assertThat(client.next()).isEqualTo(json("{'jsonrpc':'2.0','id':2,'result':{}}"));

        client.transport.onDrain(Mono.fromRunnable(gate::open));
        assertThat(client.rest()).map(Wire::text).containsExactly("passed");
        provider.onClose().block(PATIENCE);
    }

    @Test
    void closingAnswersTheRunningCallsFirst() throws Exception {
        serve(blocks);
        call(1, "blocks");
        gate.awaitArrival();
        client.transport.onDrain(Mono.fromRunnable(gate::open));

        provider.closeGracefully().block(PATIENCE);

        assertThat(text(client.next())).isEqualTo("passed");
    }

    @Test
    void anAsyncToolMayCloseItsOwnServer() throws IOException {
        serve(async("stop", (exchange, request) -> provider.closeGracefully().thenReturn("stopping")));

        call(1, "stop");

        assertThat(text(client.next())).isEqualTo("stopping");
        provider.onClose().block(PATIENCE);
    }

    @Test
    void callsReachTheSdkInOrder() throws IOException {
        List<Object> seen = new CopyOnWriteArrayList<>();
        serve(async(
                "note",
                (exchange, request) -> Mono.just(seen.add(request.arguments().get("n")))));

        for (int n = 0; n < 200; n++) {
            client.send("'id':%d,'method':'tools/call','params':{'name':'note','arguments':{'n':%<d}}", n);
        }

        assertThat(client.rest()).hasSize(200);
        assertThat(seen).isEqualTo(IntStream.range(0, 200).boxed().toList());
    }

    @Test
    void aCallThatCameBeforeInitializedIsAnsweredAfterIt() throws IOException {
        McpServer.sync(provider)
                .tools(sync("hi", (exchange, request) -> "hello"))
                .build();
        hello("2025-11-25");

        call(1, "hi");
        client.send("'method':'notifications/initialized'");

        assertThat(client.rest()).map(Wire::text).containsExactly("hello");
    }

    @Test
    void whatWaitsForInitializedFailsAtEndOfInput() throws IOException {
        McpServer.sync(provider).tools(blocks).build();
        hello("2025-11-25");

        call(1, "blocks");
        client.send("'method':'notifications/roots/list_changed'");

        assertThat(client.rest()).singleElement().satisfies(reply -> {
            assertThat(reply.path("id").intValue()).isEqualTo(1);
            assertThat(reply.at("/error/message").stringValue()).contains("notifications/initialized");
        });
    }

    @Test
    void aToolCanAskTheClient() throws IOException {
        serve(sync(
                "roots",
                (exchange, request) -> exchange.listRoots().roots().get(0).uri()));
        call(1, "roots");

        JsonNode question = client.next();
        client.send("'id':%s,'result':{'roots':[{'uri':'file:///work'}]}", question.get("id"));

        assertThat(question.path("method").stringValue()).isEqualTo("roots/list");
        assertThat(text(client.next())).isEqualTo("file:///work");
    }

    @Test
    void theServersOwnRequestsFailAtEndOfInput() throws IOException {
        serve(sync("roots", (exchange, request) -> exchange.listRoots()));
        call(1, "roots");
        assertThat(client.next().path("method").stringValue()).isEqualTo("roots/list");

        assertThat(client.rest()).singleElement().satisfies(reply -> {
            assertThat(reply.path("id").intValue()).isEqualTo(1);
            assertThat(reply.at("/error/code").intValue()).isEqualTo(-32603);
        });
    }

    @Test
    void aCancellationCancelsTheAsyncCallThatItNamesAndNoOther() throws IOException {
        Sinks.One<String> result = Sinks.one();
        AtomicInteger cancelled = new AtomicInteger();
        serve(async("waits", (exchange, request) -> result.asMono().doOnCancel(cancelled::incrementAndGet)));
        call(1, "waits");
        call("'1'", "waits");

        client.cancel(1);
        awaitAllRead();
        assertThat(cancelled).hasValue(1);
        result.tryEmitValue("done");

        assertThat(client.rest()).map(reply -> reply.path("id").stringValue()).containsExactly("1");
    }

    @Test
    void aCancelledSyncToolIsInterruptedAndItsProgressIsSilencedUntilTheTokenIsReused() throws Exception {
        CompletableFuture<Void> reported = new CompletableFuture<>();
        serve(sync("reports", (exchange, request) -> {
            gate.pass();
            exchange.progressNotification(new ProgressNotification(request.progressToken(), 1.0, null, null, null));
            return reported.complete(null);
        }));
        String call = "'id':%d,'method':'tools/call','params':{'name':'reports','_meta':{'progressToken':'p'}}";
        client.send(call, 1);
        gate.awaitArrival();

        client.cancel(1);
        gate.awaitInterrupt();
        gate.open();
        reported.get();
        awaitAllRead();

        client.send(call, 2);
        assertThat(client.next().at("/params/progressToken").stringValue()).isEqualTo("p");
        assertThat(client.rest()).map(reply -> reply.path("id").intValue()).containsExactly(2);
    }

    @Test
    void runningCallsAreBounded() throws IOException {
        Sinks.One<String> result = Sinks.one();
        serve(async("waits", (exchange, request) -> result.asMono()));

        for (int id = 0; id <= 4096; id++) {
            call(id, "waits");
        }
        JsonNode refusal = client.next();
        result.tryEmitValue("done");

        assertThat(refusal.path("id").intValue()).isEqualTo(4096);
        assertThat(refusal.at("/error/code").intValue()).isEqualTo(-32603);
        assertThat(client.rest()).map(Wire::text).hasSize(4096);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "'id':1.5,'method':'ping'",
                "'id':123456789012345678901234567890,'method':'ping'",
                "'id':null,'method':'ping'",
                "'id':{},'method':'ping'",
                "'id':1,'method':7",
                "'id':1",
                "'id':1,'method':'initialize','params':[]",
                "'id':1,'method':'tools/call','params':{'name':{}}",
                "'id':1,'method':'tools/call'"
            })
    void aMessageThatTheSdkCannotMapGetsAnErrorAndTheServerGoesOn(String members) throws IOException {
        serve(blocks);

        client.send(members);

        assertThat(client.next().at("/error/code").intValue()).isNegative();
        awaitAllRead();
    }

    @Test
    void aToolsOwnErrorKeepsItsCodeMessageAndData() throws IOException {
        McpError error =
                McpError.builder(42).message("no").data(Map.of("why", 1)).build();
        serve(async("fails", (exchange, request) -> Mono.error(error)));

        call(1, "fails");

        assertThat(client.next().get("error")).isEqualTo(json("{'code':42,'message':'no','data':{'why':1}}"));
    }

    @Test
    void aToolWithNoResultOrOneThatCannotBeWrittenStillGetsItsCallAnswered() throws IOException {
        AsyncToolSpecification empty = async("empty", (exchange, request) -> Mono.empty());
        CallToolResult unwritable =
                CallToolResult.builder().structuredContent(new Unwritable()).build();
        serve(
                empty,
                new AsyncToolSpecification(
                        async("unwritable", (exchange, request) -> Mono.empty()).tool(),
                        (exchange, request) -> Mono.just(unwritable)));

        call(1, "empty");
        call(2, "unwritable");

        assertThat(client.rest())
                .map(reply -> reply.at("/error/code").intValue())
                .containsExactly(-32603, -32603);
    }

    @Test
    void notificationsReachTheClientThatTheyName() throws IOException {
        serve(sync("session", (exchange, request) -> exchange.sessionId()));
        call(1, "session");
        String session = text(client.next());

        provider.notifyClients("notifications/tools/list_changed", null).block(PATIENCE);
        provider.notifyClient(session, "mine", Map.of("n", 1)).block(PATIENCE);
        assertThatThrownBy(() -> provider.notifyClient("other", "theirs", null).block(PATIENCE))
                .hasMessageContaining("no session other");

        assertThat(client.rest())
                .containsExactly(
                        json("{'jsonrpc':'2.0','method':'notifications/tools/list_changed'}"),
                        json("{'jsonrpc':'2.0','method':'mine','params':{'n':1}}"));
    }

    @Test
    void aProviderServesOneServer() {
        McpServer.sync(provider).build();

        assertThatThrownBy(() -> McpServer.sync(provider).build()).isInstanceOf(TransportAlreadyStartedException.class);
    }

    private void serve(SyncToolSpecification... tools) throws IOException {
        McpServer.sync(provider).tools(tools).build();
        initialize();
    }

    private void serve(AsyncToolSpecification... tools) throws IOException {
        McpServer.async(provider).tools(tools).build();
        initialize();
    }

    private void initialize() throws IOException {
        hello("2025-11-25");
        client.send("'method':'notifications/initialized'");
    }

    private JsonNode hello(String version) throws IOException {
        client.send(
                "'id':0,'method':'initialize','params':{'protocolVersion':'%s','capabilities':{'roots':{}},%s}",
                version, "'clientInfo':{'name':'test','version':'1'}");
        return client.next();
    }

    private void call(Object id, String tool) throws IOException {
        client.send("'id':%s,'method':'tools/call','params':{'name':'%s','arguments':{}}", id, tool);
    }

    /** Also checks that nothing else was sent in the meantime. */
    private void awaitAllRead() throws IOException {
        client.send("'id':'ping','method':'ping'");
        assertThat(client.next()).isEqualTo(json("{'jsonrpc':'2.0','id':'ping','result':{}}"));
    }

    static final class Unwritable {
        public String getValue() {
            throw new IllegalStateException("This getter always fails");
        }
    }
}
