package dev.sluice.bridge;

import static dev.sluice.bridge.Messages.error;
import static dev.sluice.bridge.Messages.errorMessage;
import static dev.sluice.bridge.Messages.initialize;
import static dev.sluice.bridge.Messages.json;
import static dev.sluice.bridge.Messages.notification;
import static dev.sluice.bridge.Messages.request;
import static dev.sluice.bridge.Messages.result;
import static dev.sluice.bridge.Messages.stateless;
import static dev.sluice.bridge.TestBridge.SESSION;
import static dev.sluice.bridge.TestBridge.USER;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.bridge.ScriptedServer.Era;
import dev.sluice.bridge.TestBridge.OpenSession;
import dev.sluice.transport.Interceptor;
import dev.sluice.transport.JsonRpcException;
import java.security.Principal;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.web.reactive.function.server.ServerRequest;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Interceptors, and the lists of tools that are built on them. */
class InterceptorTest {

    @RegisterExtension
    final TestBridge test = new TestBridge();

    private void start(UnaryOperator<McpBridge.Builder> options) {
        ScriptedServer.playEachChild(test, Era.NEWER);
        test.start(builder -> options.apply(builder.isolation(Isolation.SHARED)));
    }

    private void startWith(String method, Interceptor interceptor) {
        start(options -> options.interceptor((request, next) ->
                request.method().equals(method) ? interceptor.intercept(request, next) : next.apply(request)));
    }

    @ParameterizedTest
    @CsvSource({"SESSION,NEWER", "PRINCIPAL,OLDER", "PRINCIPAL,NEWER", "SHARED,OLDER"})
    void itSeesEachRequestOfAClientWithItsUserAndHeadersAndNoneOfTheBridges(Isolation isolation, Era era) {
        List<String> seen = new CopyOnWriteArrayList<>();
        ScriptedServer.playEachChild(test, era);
        test.start(options -> options.isolation(isolation)
                .interceptor((request, next) -> Mono.deferContextual(context -> {
                    seen.add(String.join(
                            " ",
                            request.direction().name(),
                            request.id().toString(),
                            request.method(),
                            context.get(Principal.class).getName(),
                            context.get(ServerRequest.class).headers().firstHeader(USER)));
                    return next.apply(request);
                })));

        OpenSession session = test.join("ann");
        session.post(notification("notifications/initialized", "{}")).status();
        session.ask("prompts/list", "{}");
        test.awaitChildsMessages("bob");

        assertThat(seen)
                .containsExactly(
                        "FORWARDED 0 initialize ann ann",
                        "FORWARDED 1 prompts/list ann ann",
                        "FORWARDED 0 prompts/list bob bob");
    }

    @Test
    void itChangesARequestAndItsResultInTheOrderGivenWhileProgressPasses() {
        UnaryOperator<JsonNode> mark =
                node -> ((ObjectNode) node.deepCopy()).put("by", node.path("by").asString("") + "1");
        start(options -> options.interceptor(
                        (request, next) -> next.apply(request.withParams(mark.apply(request.params())))
                                .map(mark))
                .interceptor(
                        (request, next) -> next.apply(request).map(result -> ((ObjectNode) result).put("by", "2"))));
        Http call = test.postStateless(stateless(7, "prompts/get", "{'name':'p','_meta':{'progressToken':'t'}}"));
        FakeChild child = test.nextChild();
        JsonNode received = child.receive();
        child.say(notification(
                "notifications/progress", "{'progressToken':%s}", received.at("/params/_meta/progressToken")));
        child.say(result(received.get("id"), "{'resultType':'complete'}"));

        assertThat(received.at("/params/by").asString()).isEqualTo("1");
        assertThat(call.all())
                .containsExactly(
                        notification("notifications/progress", "{'progressToken':'t'}"),
                        result(7, "{'resultType':'complete','by':'21'}"));
    }

    @Test
    void itAnswersByItselfInTheFormOfEachEra() {
        JsonNode constant = json("{'resources':[]}");
        startWith("resources/list", (request, next) -> Mono.just(constant));

        assertThat(test.postStateless(stateless(1, "resources/list", "{}")).json())
                .isEqualTo(result(1, "{'resources':[],'resultType':'complete','ttlMs':0,'cacheScope':'private'}"));
        assertThat(test.join(null).ask("resources/list", "{}")).isEqualTo(result(1, "{'resources':[]}"));
    }

    @Test
    void itSeesAnErrorAsAnExceptionAndCanTryAgain() {
        startWith(
                "prompts/get",
                (request, next) -> next.apply(request)
                        .onErrorResume(
                                JsonRpcException.class,
                                error -> error.code() == 7 ? next.apply(request) : Mono.error(error)));
        Http call = test.join(null).post(request(1, "prompts/get", "{'name':'p'}"));
        FakeChild child = test.nextChild();
        JsonNode first = child.receive();
        child.say(error(first.get("id"), 7));
        JsonNode second = child.receive();
        child.say(json("{'jsonrpc':'2.0','id':%s,'error':{'code':8,'message':'m','data':[1]}}", second.get("id")));

        assertThat(second.get("params")).isEqualTo(first.get("params"));
        assertThat(call.json()).isEqualTo(json("{'jsonrpc':'2.0','id':1,'error':{'code':8,'message':'m','data':[1]}}"));
    }

    @Test
    void aRefusalThatPassesThroughItKeepsItsStatus() {
        test.start(options -> options.maxChildren(1).interceptor((request, next) -> next.apply(request)));
        test.openSession();
        assertThat(errorMessage(test.post(initialize()).refused(503, -32603))).contains("maxChildren");
    }

    @Test
    void aClientThatLeavesCancelsTheCallThroughIt() {
        startWith("prompts/get", (request, next) -> next.apply(request));
        Http call = test.postStateless(stateless(1, "prompts/get", "{'name':'p'}"));
        FakeChild child = test.nextChild();
        JsonNode id = child.receive().get("id");
        call.close();
        assertThat(child.receive("notifications/cancelled").at("/params/requestId"))
                .isEqualTo(id);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anInitializeThatItRefusesLeavesNoSession(boolean afterTheServer) {
        Mono<JsonNode> refusal = Mono.error(new JsonRpcException(-32000, "Not you"));
        ScriptedServer.playEachChild(test, Era.OLDER);
        test.start(options -> options.interceptor(
                (request, next) -> afterTheServer ? next.apply(request).then(refusal) : refusal));

        Http response = test.post(initialize());
        assertThat(errorMessage(response.refused(200, -32000))).isEqualTo("Not you");
        assertThat(response.header(SESSION)).isNull();
        assertThat(test.bridge.status().sessions()).isEmpty();
        assertThat(test.launched).hasSize(afterTheServer ? 1 : 0).allSatisfy(FakeChild::awaitClose);
    }

    static Stream<Interceptor> faultyInterceptors() {
        return Stream.of(
                (request, next) -> Mono.error(new IllegalStateException("private")),
                (request, next) -> Mono.empty(),
                (request, next) -> null,
                (request, next) -> {
                    throw new NoClassDefFoundError("private");
                },
                (request, next) -> next.apply(request).map(result -> {
                    throw new NoClassDefFoundError("private");
                }),
                (request, next) -> Mono.just(json("{}").putPOJO("private", new Unwritable())));
    }

    static final class Unwritable {
        public String getValue() {
            throw new IllegalStateException("private");
        }
    }

    @ParameterizedTest
    @MethodSource("faultyInterceptors")
    void aFaultInItFailsThatCallAloneAndIsOnlyLogged(Interceptor faulty) {
        startWith("tools/list", faulty);
        OpenSession session = test.join(null);

        for (Http call : List.of(
                session.post(request(1, "tools/list", "{}")), test.postStateless(stateless(1, "tools/list", "{}")))) {
            assertThat(call.refused(500, -32603).toString()).doesNotContain("private");
        }
        assertThat(test.log.lines()).anyMatch(line -> line.startsWith("ERROR"));
        assertThat(session.ask("prompts/list", "{}").has("result")).isTrue();
        assertThat(test.launched).hasSize(1);
    }

    @ParameterizedTest
    @CsvSource({"SESSION,NEWER,true", "SHARED,OLDER,true", "SHARED,NEWER,false"})
    void aHiddenToolIsNeitherListedNorCalledInEitherEra(Isolation isolation, Era era, boolean byHiding) {
        ScriptedServer.playEachChild(test, era);
        test.start(options -> byHiding
                ? options.isolation(isolation)
                        .showTools(List.of("open", "secret"))
                        .hideTools(List.of("secret"))
                : options.isolation(isolation).showTools(List.of("open")));
        OpenSession session = test.join(null);

        for (JsonNode list : List.of(
                session.ask("tools/list", "{}"),
                test.postStateless(stateless(1, "tools/list", "{}")).json())) {
            assertThat(list.at("/result/tools").toString()).isEqualTo("[{\"name\":\"open\"}]");
        }
        assertThat(errorMessage(session.post(request(1, "tools/call", "{'name':'secret'}"))
                        .refused(200, -32602)))
                .isEqualTo("Unknown tool: \"secret\"");
        test.postStateless(stateless(1, "tools/call", "{'name':'secret'}")).refused(200, -32602);

        session.post(request(2, "tools/call", "{'name':'open'}"));
        assertThat(test.nextChild().receive("tools/call").at("/params/name").asString())
                .isEqualTo("open");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "'id':1,'method':'tools/call','params':{'name':['secret']}",
                "'id':1,'method':'tools/call','params':{'name':'open','Name':'secret'}",
                "'id':1,'method':'tools/call','params':{'name':'open','name':'secret'}",
                "'method':'tools/call','params':{'name':'secret'}"
            })
    void anOddSpellingOfTheCallDoesNotReachAHiddenTool(String members) {
        test.start(options -> options.hideTools(List.of("secret")));
        OpenSession session = test.openSession();
        assertThat(session.post(("{'jsonrpc':'2.0'," + members + "}").replace('\'', '"'))
                        .json()
                        .has("error"))
                .isTrue();
        session.call(2, "{'name':'open'}");
    }
}
