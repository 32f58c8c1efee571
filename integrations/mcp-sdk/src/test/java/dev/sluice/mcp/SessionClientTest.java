package dev.sluice.mcp;

import static dev.sluice.mcp.Wire.PATIENCE;
import static dev.sluice.mcp.Wire.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.transport.TransportException;
import io.modelcontextprotocol.client.McpAsyncClient;
import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.spec.McpError;
import io.modelcontextprotocol.spec.McpSchema.ElicitResult;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCNotification;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCRequest;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import reactor.core.Disposable;
import reactor.core.publisher.Mono;
import reactor.core.publisher.Sinks;
import tools.jackson.databind.JsonNode;

class SessionClientTest {

    private static final String ELICIT = "'id':%s,'method':'elicitation/create','params':{'message':'Sure?',"
            + "'requestedSchema':{'type':'object','properties':{}}}";
    private static final ElicitResult DECLINED = new ElicitResult(ElicitResult.Action.DECLINE, null, null);

    private final Wire server = new Wire();
    private final Gate gate = new Gate();
    private final SluiceClientTransport transport =
            new SluiceClientTransport(server.transport, McpJsonDefaults.getMapper());
    private final McpClient.AsyncSpec spec =
            McpClient.async(transport).requestTimeout(PATIENCE).initializationTimeout(PATIENCE);

    @AfterEach
    void close() throws IOException {
        gate.open();
        server.close();
    }

    @Test
    void notificationsReachTheSdkInOrderAndBeforeTheResponseThatFollows() throws Exception {
        List<Integer> seen = new CopyOnWriteArrayList<>();
        McpAsyncClient client = initialized(spec.progressConsumer(
                progress -> Mono.fromRunnable(() -> seen.add(progress.progress().intValue()))));
        CompletableFuture<List<Integer>> seenAtResponse =
                client.ping().map(pong -> List.copyOf(seen)).toFuture();
        JsonNode id = server.next().get("id");

        for (int n = 0; n < 500; n++) {
            server.send("'method':'notifications/progress','params':{'progressToken':'p','progress':%d}", n);
        }
        server.send("'id':%s,'result':{}", id);

        assertThat(seenAtResponse.get())
                .isEqualTo(IntStream.range(0, 500).boxed().toList());
    }

    @Test
    void aSyncCallbackThatBlocksDoesNotStopTheReading() throws Exception {
        McpSyncClient client = McpClient.sync(transport)
                .loggingConsumer(message -> gate.pass())
                .elicitation(request -> {
                    gate.pass();
                    return DECLINED;
                })
                .build();
        handshake(CompletableFuture.supplyAsync(client::initialize));

        server.send("'method':'notifications/message','params':{'level':'info','data':'hello'}");
        server.send(ELICIT, 1);
        gate.awaitArrival();
        gate.awaitArrival();
        awaitAllRead();

        gate.open();
        assertThat(server.next()).isEqualTo(json("{'jsonrpc':'2.0','id':1,'result':{'action':'decline'}}"));
    }

    @Test
    void anErrorResponseBecomesTheSdksErrorWithItsCodeMessageAndData() throws Exception {
        CompletableFuture<Object> call = initialized(spec).ping().toFuture();

        server.send(
                "'id':%s,'error':{'code':42,'message':'no','data':[1]}",
                server.next().get("id"));

        assertThatThrownBy(call::get).cause().isInstanceOfSatisfying(McpError.class, error -> {
            assertThat(error.getJsonRpcError().code()).isEqualTo(42);
            assertThat(error.getJsonRpcError().message()).isEqualTo("no");
            assertThat(error.getJsonRpcError().data()).isEqualTo(List.of(1));
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"'result':null", "'error':'oops'", "'error':{'code':'x'}"})
    void aResponseThatTheSdkCannotMapFailsItsCallAndTheClientGoesOn(String outcome) throws Exception {
        CompletableFuture<Object> call = initialized(spec).ping().toFuture();

        server.send("'id':%s,%s", server.next().get("id"), outcome);

        assertThatThrownBy(call::get).cause().isInstanceOfAny(McpError.class, TransportException.class);
        awaitAllRead();
    }

    @Test
    void openAndLaterCallsFailWhenTheInputEnds() throws Exception {
        McpAsyncClient client = initialized(spec);
        CompletableFuture<Object> call = client.ping().toFuture();
        server.next();

        server.endInput();

        assertThatThrownBy(call::get).hasCauseInstanceOf(TransportException.class);
        assertThatThrownBy(client.ping()::block).isInstanceOf(TransportException.class);
    }

    @Test
    void aRequestThatTheServerCancelsGetsNoResponse() throws Exception {
        Sinks.One<ElicitResult> person = Sinks.one();
        initialized(spec.elicitation(request -> person.asMono()));
        server.send(ELICIT, 1);
        server.send(ELICIT, 2);

        server.cancel(1);
        awaitAllRead();
        person.tryEmitValue(DECLINED);

        assertThat(server.rest()).map(reply -> reply.path("id").intValue()).containsExactly(2);
    }

    @Test
    void closingDoesNotWaitForAHandlerThatWaitsForAPerson() throws Exception {
        McpAsyncClient client = initialized(spec.elicitation(request -> Mono.never()));
        server.send(ELICIT, 1);
        awaitAllRead();

        client.closeGracefully().block(PATIENCE);

        assertThat(server.next().at("/error/message").stringValue()).isEqualTo("The client closed");
    }

    @Test
    void aRefusedInitializeCanBeTriedAgainOnTheSameServer() throws Exception {
        McpAsyncClient client = spec.build();
        CompletableFuture<?> first = client.initialize().toFuture();
        server.send(
                "'id':%s,'error':{'code':1,'message':'not yet'}", server.next().get("id"));
        assertThatThrownBy(first::get).hasRootCauseMessage("not yet");

        handshake(client.initialize().toFuture());

        assertThat(client.getServerInfo().name()).isEqualTo("test");
    }

    @Test
    void aCancellationSentThroughTheTransportNamesTheRequestAsTheServerKnowsIt() throws Exception {
        transport.connect(message -> message).block(PATIENCE);
        CompletableFuture<Void> sent =
                transport.sendMessage(new JSONRPCRequest("slow", "mine")).toFuture();
        JsonNode id = server.next().get("id");

        transport
                .sendMessage(new JSONRPCNotification("notifications/cancelled", Map.of("requestId", "mine")))
                .block(PATIENCE);

        assertThat(server.next().at("/params/requestId")).isEqualTo(id);
        sent.get();
    }

    @Test
    void cancellingTheSendOfARequestCancelsTheRequest() throws Exception {
        transport.connect(message -> message).block(PATIENCE);
        Disposable sending =
                transport.sendMessage(new JSONRPCRequest("slow", "mine")).subscribe();
        JsonNode id = server.next().get("id");

        sending.dispose();

        assertThat(server.next().at("/params/requestId")).isEqualTo(id);
    }

    @ParameterizedTest
    @ValueSource(strings = {"'result':{}", "'error':{'code':1,'message':'no'}"})
    void aSessionThatThrowsOnAResponseFailsTheSendOfItsRequest(String outcome) throws Exception {
        RuntimeException broken = new IllegalStateException("broken");
        transport
                .connect(message -> {
                    throw broken;
                })
                .block(PATIENCE);
        CompletableFuture<Void> sent =
                transport.sendMessage(new JSONRPCRequest("ping", "mine")).toFuture();

        server.send("'id':" + server.next().get("id") + "," + outcome);

        assertThat(sent).failsWithin(PATIENCE).withThrowableThat().withCause(broken);
    }

    private McpAsyncClient initialized(McpClient.AsyncSpec spec) throws Exception {
        McpAsyncClient client = spec.build();
        handshake(client.initialize().toFuture());
        return client;
    }

    private void handshake(CompletableFuture<?> initializing) throws Exception {
        JsonNode hello = server.next();
        assertThat(hello.at("/params/protocolVersion").stringValue()).isEqualTo("2025-11-25");
        server.send(
                "'id':%s,'result':{'protocolVersion':'2025-06-18','capabilities':{},%s}",
                hello.get("id"), "'serverInfo':{'name':'test','version':'1'}");
        assertThat(server.next()).isEqualTo(json("{'jsonrpc':'2.0','method':'notifications/initialized'}"));
        initializing.get();
    }

    private void awaitAllRead() throws IOException {
        server.send("'id':'ping','method':'ping'");
        assertThat(server.next()).isEqualTo(json("{'jsonrpc':'2.0','id':'ping','result':{}}"));
    }
}
