package dev.sluice.bridge;

import static dev.sluice.bridge.Messages.SUBSCRIPTION;
import static dev.sluice.bridge.Messages.errorMessage;
import static dev.sluice.bridge.Messages.notification;
import static dev.sluice.bridge.Messages.result;
import static dev.sluice.bridge.Messages.stateless;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.bridge.TestBridge.OpenSession;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Tasks, event streams and other extensions, through a child. */
class ExtensionsTest {

    private static final Duration IDLE = Duration.ofMillis(200);

    @RegisterExtension
    final TestBridge test = new TestBridge();

    @BeforeEach
    void start() {
        test.start(options -> options.idleTimeout(IDLE));
    }

    private void ask(FakeChild child, String method, String params, String result) {
        Http response = test.postStateless(stateless(1, method, params));
        child.answer(method, result);
        assertThat(response.json()).isEqualTo(result(1, result));
    }

    /** A session that is opened now and goes idle shows that the bridge has looked, twice. */
    private void assertOutlastsTheIdleTimeout(FakeChild child) {
        test.passUntil(IDLE, test.openSession().child()::isClosed);
        test.passUntil(IDLE, test.openSession().child()::isClosed);
        assertThat(child.isClosed()).isFalse();
    }

    @ParameterizedTest
    @ValueSource(strings = {"events/stream", "vendor/watch"})
    void aNotificationGoesToWhicheverRequestItNamesAndAStopEndsThatStream(String method) {
        FakeChild child = test.openShared();
        Http stream = test.postStateless(stateless("'s'", method, "{}"));
        JsonNode id = child.receive().get("id");
        String params = "{'_meta':{'" + SUBSCRIPTION + "':%s}}";

        child.say(notification("notifications/events/event", params, id));
        assertThat(stream.next()).isEqualTo(notification("notifications/events/event", params, "'s'"));

        test.bridge.close().block(Duration.ofSeconds(10));
        assertThat(stream.next().at("/result/resultType").asString()).isEqualTo("complete");
    }

    @ParameterizedTest
    @CsvSource({"tasks/get,taskId", "tasks/update,taskId", "tasks/cancel,taskId", "events/poll,name"})
    void theNameHeaderMustAgreeWithTheBody(String method, String member) {
        FakeChild child = test.openShared();
        String params = "{'" + member + "':'t1'}";
        for (String wrong : new String[] {"t2", null}) {
            Http response = test.postStateless(stateless(1, method, params), "Mcp-Name", wrong);
            assertThat(errorMessage(response.refused(400, -32020))).contains("Mcp-Name");
        }
        ask(child, method, params, "{}");
    }

    @ParameterizedTest
    @CsvSource({"task, t-1, t-1", "task, 'é\\r\\n', =?base64?w6kNCg==?=", "task, '',", "complete, t-1,"})
    void aNewTaskIsNamedToAProxyAsItsClientWillNameIt(String resultType, String id, String header) {
        FakeChild child = test.openShared();
        Http response = test.postStateless(stateless(1, "vendor/start", "{}"));
        child.answer("vendor/start", "{'resultType':'" + resultType + "','taskId':'" + id + "'}");

        assertThat(response.header("Sluice-Task-Id")).isEqualTo(header);
    }

    @Test
    void aChildIsNotIdleUntilItsTaskHasEnded() {
        FakeChild child = test.openShared();
        ask(child, "vendor/start", "{}", "{'resultType':'task','taskId':'t','status':'working','ttlMs':null}");
        assertOutlastsTheIdleTimeout(child);

        ask(child, "tasks/get", "{'taskId':'t'}", "{'taskId':'t','status':'completed'}");
        test.passUntil(IDLE, child::isClosed);
    }

    @Test
    void aTaskOfASessionKeepsItsChildForItsTimeToLive() {
        OpenSession session = test.openSession();
        Http call = session.call(1, "{'task':{}}");
        session.child().say(result(1, "{'task':{'taskId':'t','status':'working','ttl':3600000}}"));
        call.json();
        assertOutlastsTheIdleTimeout(session.child());

        test.pass(Duration.ofHours(1));
        session.child().awaitClose();
    }

    @ParameterizedTest
    @CsvSource({"tasks/result, 0", "tasks/result, -32000", "tasks/get, -32602"})
    void aTaskThatHasGivenItsResultOrIsUnknownKeepsNoChild(String method, int code) {
        OpenSession session = test.openSession();
        Http call = session.call(1, "{'task':{}}");
        session.child().say(result(1, "{'task':{'taskId':'t','status':'working','ttl':null}}"));
        call.json();

        Http asked = session.post(Messages.request(2, method, "{'taskId':'t'}"));
        JsonNode id = session.child().receive(method).get("id");
        session.child().say(code == 0 ? result(id, "{}") : Messages.error(id, code));
        asked.json();
        test.passUntil(IDLE, session.child()::isClosed);
    }

    @Test
    void aCursorThatRepeatsEndsTheListOfTools() {
        FakeChild child = test.openShared();
        Http call = test.postStateless(stateless(1, "tools/call", "{'name':'t'}"));
        child.answer("tools/list", "{'tools':[],'nextCursor':''}");
        child.answer("tools/list", "{'tools':[],'nextCursor':''}");
        child.answer("tools/call", "{}");
        assertThat(call.json()).isEqualTo(result(1, "{}"));
    }
}
