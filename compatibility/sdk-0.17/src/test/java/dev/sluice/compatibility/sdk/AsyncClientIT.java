package dev.sluice.compatibility.sdk;

import io.modelcontextprotocol.client.AbstractMcpAsyncClientTests;
import io.modelcontextprotocol.spec.McpClientTransport;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.extension.RegisterExtension;

class AsyncClientIT extends AbstractMcpAsyncClientTests {

    @RegisterExtension
    static final LeftOut LEFT_OUT = new LeftOut(Map.of(
            "testInitializeWithAllCapabilities",
            "Its experimental capability is a string, not an object, which the server refuses on any transport"));

    @RegisterExtension
    final Transports transports = new Transports();

    @Override
    protected McpClientTransport createMcpTransport() {
        return transports.everything();
    }

    @Override
    protected Duration getRequestTimeout() {
        return Transports.PATIENCE;
    }

    @Override
    protected Duration getInitializationTimeout() {
        return Transports.PATIENCE;
    }
}
