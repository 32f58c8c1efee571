package dev.sluice.compatibility.sdk;

import io.modelcontextprotocol.server.AbstractMcpAsyncServerTests;
import io.modelcontextprotocol.server.McpServer;
import org.junit.jupiter.api.extension.RegisterExtension;

class AsyncServerTest extends AbstractMcpAsyncServerTests {

    @RegisterExtension
    final Transports transports = new Transports();

    @Override
    protected McpServer.AsyncSpecification<?> prepareAsyncServerBuilder() {
        return McpServer.async(transports.idleServer());
    }
}
