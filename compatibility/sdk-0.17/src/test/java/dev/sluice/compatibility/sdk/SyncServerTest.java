package dev.sluice.compatibility.sdk;

import io.modelcontextprotocol.server.AbstractMcpSyncServerTests;
import io.modelcontextprotocol.server.McpServer;
import org.junit.jupiter.api.extension.RegisterExtension;

class SyncServerTest extends AbstractMcpSyncServerTests {

    @RegisterExtension
    final Transports transports = new Transports();

    @Override
    protected McpServer.SyncSpecification<?> prepareSyncServerBuilder() {
        return McpServer.sync(transports.idleServer());
    }
}
