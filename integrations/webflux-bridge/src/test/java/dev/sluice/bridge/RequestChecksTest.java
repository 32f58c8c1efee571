package dev.sluice.bridge;

import static dev.sluice.bridge.Messages.errorMessage;
import static dev.sluice.bridge.Messages.initialize;
import static dev.sluice.bridge.Messages.request;
import static dev.sluice.bridge.TestBridge.SESSION;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.sluice.bridge.TestBridge.OpenSession;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What is refused before any child sees it. */
class RequestChecksTest {

    @RegisterExtension
    final TestBridge test = new TestBridge();

    /** A request that passes the checks gets 404, for its session. */
    private int statusWith(String... headers) {
        List<String> all = new ArrayList<>(List.of(SESSION, "unknown"));
        Collections.addAll(all, headers);
        return test.post(request(1, "ping", "{}"), all.toArray(String[]::new)).status();
    }

    @ParameterizedTest
    @CsvSource({
        "Host, localhost, 404",
        "Host, LOCALHOST:8080, 404",
        "Host, [::1]:1, 404",
        "Host, other.example, 403",
        "Host, localhost.other.example, 403",
        "Origin, http://localhost:3000, 404",
        "Origin, https://127.0.0.1, 404",
        "Origin, http://other.example, 403",
        "Origin, http://localhost.other.example, 403",
        "Origin, http://localhost@other.example, 403",
        "Origin, localhost, 403",
        "Origin, null, 403",
        "Content-Type, application/json; charset=utf-8, 404",
        "Content-Type, text/plain, 415",
        "Content-Type, , 415",
        "Accept, */*, 404",
        "Accept, , 404",
        "Accept, application/json, 404",
        "Accept, text/event-stream, 406",
        "Accept, 'application/json;q=0, text/event-stream', 406",
        "Accept, nonsense, 400"
    })
    void byDefaultOnlyLoopbackNamesAndMcpTypesPass(String header, String value, int status) {
        test.start();
        assertThat(statusWith(header, value)).isEqualTo(status);
    }

    @ParameterizedTest
    @ValueSource(strings = {"POST", "GET", "DELETE"})
    void aForeignOriginReachesNoSessionAndLaunchesNothing(String method) {
        test.start();
        Http response = test.send(method, method.equals("POST") ? initialize() : "", "Origin", "http://other.example");
        assertThat(errorMessage(response.refused(403, -32600))).contains("other.example", "allowedOrigins");
        assertThat(test.launched).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "mcp.example:9, https://app.example, 404",
        "fixed.example:8443, http://dev.example:5173, 404",
        "tls.example, , 404",
        "fixed.example:8444, , 403",
        "localhost, , 403",
        "mcp.example, http://app.example, 403",
        "mcp.example, https://app.example:8443, 403",
        "mcp.example, http://localhost, 403"
    })
    void theListsReplaceTheDefaults(String host, String origin, int status) {
        test.start(options -> options.allowedHosts(List.of(" MCP.example", "fixed.example:8443", "tls.example:443"))
                .allowedOrigins(List.of("https://App.example:443/", "http://dev.example:*")));
        assertThat(statusWith("Host", host, "Origin", origin)).isEqualTo(status);
    }

    @Test
    void aStarAllowsAll() {
        test.start(options -> options.allowedHosts(List.of("*")).allowedOrigins(List.of("*")));
        assertThat(statusWith("Host", "other.example", "Origin", "null")).isEqualTo(404);
    }

    @Test
    void aBadOptionIsNamed() {
        McpBridge.Builder builder = McpBridge.builder(test::newChild);
        assertThatIllegalArgumentException()
                .isThrownBy(() -> builder.allowedHosts(List.of("https://mcp.example")))
                .withMessageContainingAll("allowedHosts", "https://mcp.example");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> builder.allowedOrigins(List.of("app.example")))
                .withMessageContainingAll("allowedOrigins", "app.example");
        assertThatIllegalArgumentException().isThrownBy(() -> builder.allowedHosts(List.of()));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> builder.maxChildren(0))
                .withMessageContaining("maxChildren");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> builder.idleTimeout(Duration.ZERO))
                .withMessageContaining("idleTimeout");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> builder.warmChildren(-1))
                .withMessageContaining("warmChildren");
        assertThatIllegalArgumentException().isThrownBy(() -> McpBridge.builder(List.<String>of()));
    }

    @Test
    void anOptionThatCouldHaveNoEffectIsRefused() {
        assertThatIllegalStateException()
                .isThrownBy(McpBridge.builder(test::newChild).maxLineBytes(1000)::build)
                .withMessageContaining("maxLineBytes");
        assertThatIllegalStateException()
                .isThrownBy(McpBridge.builder(test::newChild)
                        .isolation(Isolation.PRINCIPAL)
                        .warmChildren(1)::build)
                .withMessageContaining("warmChildren");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ``                                                    | -32700
            {'jsonrpc':                                           | -32700
            {'jsonrpc':'2.0','method':'a'} {}                     | -32700
            [{'jsonrpc':'2.0','method':'a'}]                      | -32600
            {'id':1,'method':'a'}                                 | -32600
            {'jsonrpc':'2.0','id':1}                              | -32600
            {'jsonrpc':'2.0','result':{}}                         | -32600
            {'jsonrpc':'2.0','id':1,'result':{},'error':{}}       | -32600
            {'jsonrpc':'2.0','id':1,'method':'a','result':{}}     | -32600
            {'jsonrpc':'2.0','id':1,'method':5}                   | -32600
            {'jsonrpc':'2.0','id':null,'method':'a'}              | -32600
            {'jsonrpc':'2.0','id':1.5,'method':'a'}               | -32600
            {'jsonrpc':'2.0','id':1,'method':'a','params':[]}     | -32600
            {'jsonrpc':'2.0','id':1,'result':null}                | -32600
            {'jsonrpc':'2.0','id':1,'result':'yes'}               | -32600
            {'jsonrpc':'2.0','id':1,'error':{'message':'no'}}     | -32600
            {'jsonrpc':'2.0','id':1,'method':'a','params':{'_meta':[]}}                    | -32600
            {'jsonrpc':'2.0','id':1,'method':'a','params':{'_meta':{'progressToken':{}}}}  | -32600
            {'jsonrpc':'2.0','id':1,'method':'a','params':{'_meta':{'progressToken':0.5}}} | -32600
            {'jsonrpc':'2.0','id':1,'method':'a','params':{'_meta':{'io.modelcontextprotocol/related-task':1}}} | -32600
            """)
    void aMalformedBodyIs400AndTheChildNeverSeesIt(String body, int code) {
        test.start();
        OpenSession session = test.openSession();
        session.post(body.replace('\'', '"')).refused(400, code);
        session.call(2, "{}");
    }

    @Test
    void aBodyMayStartWithAByteOrderMark() {
        test.start();
        OpenSession session = test.openSession();
        session.post("\uFEFF" + request(1, "ping", "{}") + "\r\n");
        session.child().receive("ping");
    }

    @Test
    void otherMethodsAre405() {
        test.start();
        Http response = test.send("PUT", "");
        response.refused(405, -32600);
        assertThat(response.header("Allow")).isEqualTo("GET, POST, DELETE");
    }
}
