package dev.sluice.compatibility.sdk;

import io.modelcontextprotocol.AbstractMcpClientServerIntegrationTests;
import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.server.McpServer;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The SDK's suite of a client and a server together, both over Sluice. */
class ClientServerIT extends AbstractMcpClientServerIntegrationTests {

    /** Some of the suite's tests ask for their client by this name, whatever its transport. */
    private static final String CLIENT = "httpclient";

    @RegisterExtension
    static final LeftOut LEFT_OUT = new LeftOut(Map.of(
            "testToolCallSuccess", "It calls GitHub",
            "testToolListChangeHandlingSuccess", "It calls GitHub",
            "testCreateElicitationSuccess", "Its async tool blocks the one thread that reads the answer it waits for",
            "testToolCallSuccessWithTranportContextExtraction", "It needs a context taken from an HTTP request"));

    @RegisterExtension
    final Transports transports = new Transports();

    private final Transports.Linked linked = transports.linked();

    static Stream<String> clientsForTesting() {
        return Stream.of(CLIENT);
    }

    @BeforeEach
    void prepareClient() {
        prepareClients(0, "");
    }

    @Override
    protected void prepareClients(int port, String endpoint) {
        clientBuilders.put(CLIENT, McpClient.sync(linked.client()).requestTimeout(Transports.PATIENCE));
    }

    @Override
    protected McpServer.AsyncSpecification<?> prepareAsyncServerBuilder() {
        return McpServer.async(linked.server());
    }

    @Override
    protected McpServer.SyncSpecification<?> prepareSyncServerBuilder() {
        return McpServer.sync(linked.server());
    }
}
