package dev.sluice.bridge;

import static dev.sluice.bridge.Messages.error;
import static dev.sluice.bridge.Messages.errorMessage;
import static dev.sluice.bridge.Messages.initialize;
import static dev.sluice.bridge.Messages.notification;
import static dev.sluice.bridge.Messages.request;
import static dev.sluice.bridge.Messages.result;
import static dev.sluice.bridge.TestBridge.SESSION;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.bridge.TestBridge.OpenSession;
import java.security.Principal;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** Opening, using and ending the sessions of revisions up to 2025-11-25. */
class SessionTest {

    @RegisterExtension
    final TestBridge test = new TestBridge();

    @BeforeEach
    void start() {
        test.start();
    }

    @Test
    void eachSessionHasAChildAndALongIdOfItsOwn() {
        OpenSession first = test.openSession();
        OpenSession second = test.openSession();
        assertThat(first.id()).matches("[A-Za-z0-9_-]{32}").isNotEqualTo(second.id());

        Http toFirst = first.call(1, "{'for':'first'}");
        Http toSecond = second.call(1, "{'for':'second'}");
        second.child().say(result(1, "{'from':'second'}"));
        first.child().say(result(1, "{'from':'first'}"));

        assertThat(toFirst.json()).isEqualTo(result(1, "{'from':'first'}"));
        assertThat(toSecond.json()).isEqualTo(result(1, "{'from':'second'}"));
        assertThat(test.log.lines()).noneMatch(line -> line.contains(first.id()));
    }

    @Test
    void notificationsAndResponsesAreAcceptedWithNoBody() {
        OpenSession session = test.openSession();
        for (JsonNode message :
                List.of(notification("notifications/initialized", "{}"), result(7, "{}"), error(8, 1))) {
            Http response = session.post(message);
            assertThat(response.status()).isEqualTo(202);
            assertThat(response.body()).isEmpty();
            assertThat(session.child().receive()).isEqualTo(message);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"POST", "GET", "DELETE"})
    void aMissingIdIs400AndAnUnknownOneIs404(String method) {
        String body = method.equals("POST") ? request(1, "ping", "{}").toString() : "";
        assertThat(errorMessage(test.send(method, body).refused(400, -32600))).contains("Mcp-Session-Id");
        test.send(method, body, SESSION, "unknown").refused(404, -32600);
        assertThat(test.launched).isEmpty();
    }

    @Test
    void deleteEndsTheChildItsStreamsAndItsCalls() {
        OpenSession session = test.openSession();
        Http stream = session.get();
        Http call = session.call(1, "{}");

        assertThat(test.send("DELETE", "", SESSION, session.id()).status()).isEqualTo(200);

        assertThat(session.child().isClosed()).isTrue();
        assertThat(stream.next()).isNull();
        assertThat(errorMessage(call.refused(200, -32603))).contains("stopped");
        session.post(request(2, "ping", "{}")).refused(404, -32600);
    }

    @ParameterizedTest
    @ValueSource(strings = {"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"})
    void anyKnownVersionIsAccepted(String version) {
        OpenSession session = test.openSession("MCP-Protocol-Version", version);
        Http response = test.post(request(1, "ping", "{}"), SESSION, session.id(), "MCP-Protocol-Version", version);
        session.child().answer("ping", "{}");
        assertThat(response.json()).isEqualTo(result(1, "{}"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"POST", "GET", "DELETE"})
    void anUnknownVersionIs400(String method) {
        OpenSession session = test.openSession();
        String body = method.equals("POST") ? request(1, "ping", "{}").toString() : "";
        Http response = test.send(method, body, SESSION, session.id(), "MCP-Protocol-Version", "1999-01-01");
        assertThat(errorMessage(response.refused(400, -32600))).contains("1999-01-01", "2025-11-25");
    }

    @Test
    void aSessionBelongsToThePrincipalThatOpenedIt() {
        OpenSession ann = test.openSession("X-User", "ann");
        OpenSession anonymous = test.openSession();
        assertThat(ann.child().principal.map(Principal::getName)).contains("ann");
        assertThat(anonymous.child().principal).isEmpty();

        JsonNode ping = request(1, "ping", "{}");
        for (String other : new String[] {"bob", null}) {
            test.post(ping, SESSION, ann.id(), "X-User", other).refused(404, -32600);
            test.send("GET", "", SESSION, ann.id(), "X-User", other).refused(404, -32600);
            test.send("DELETE", "", SESSION, ann.id(), "X-User", other).refused(404, -32600);
        }
        test.post(ping, SESSION, anonymous.id(), "X-User", "ann").refused(404, -32600);

        Http own = test.post(ping, SESSION, ann.id(), "X-User", "ann");
        ann.child().answer("ping", "{}");
        assertThat(own.status()).isEqualTo(200);
    }

    @Test
    void principalsWithNoNameAreNotOneUser() {
        OpenSession session = test.openSession("X-User", "");
        test.post(request(1, "ping", "{}"), SESSION, session.id(), "X-User", "").refused(404, -32600);
    }

    @Test
    void aRefusedInitializeLeavesNoSession() {
        Http response = test.post(initialize());
        FakeChild child = test.nextChild();
        child.receive("initialize");
        child.say(error(0, -32602));
        child.say(error(child.receive("server/discover").get("id"), -32601));

        assertThat(response.json()).isEqualTo(error(0, -32602));
        assertThat(response.header(SESSION)).isNull();
        child.awaitClose();
    }

    @Test
    void aClientThatLeavesDuringInitializeLeavesNoChild() {
        Http response = test.post(initialize());
        FakeChild child = test.nextChild();
        child.receive("initialize");
        response.close();
        child.awaitClose();
    }

    @Test
    void aChildMayPingBeforeItAnswersInitialize() {
        Http response = test.post(initialize());
        FakeChild child = test.nextChild();
        child.receive("initialize");
        child.say(request(9, "ping", "{}"));

        assertThat(response.next()).isEqualTo(request(9, "ping", "{}"));
        test.post(result(9, "{}"), SESSION, response.header(SESSION));
        assertThat(child.receive()).isEqualTo(result(9, "{}"));
    }
}
