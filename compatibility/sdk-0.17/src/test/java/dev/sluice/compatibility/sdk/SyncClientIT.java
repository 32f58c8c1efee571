package dev.sluice.compatibility.sdk;

import io.modelcontextprotocol.client.AbstractMcpSyncClientTests;
import io.modelcontextprotocol.spec.McpClientTransport;
import java.time.Duration;
import org.junit.jupiter.api.extension.RegisterExtension;

class SyncClientIT extends AbstractMcpSyncClientTests {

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
