package dev.sluice.compatibility.windows;

import dev.sluice.transport.stdio.client.StdioClientTransport;
import dev.sluice.transport.testkit.Connection;
import dev.sluice.transport.testkit.Settings;
import dev.sluice.transport.testkit.TransportContract;
import java.io.IOException;

class ClientContractIT implements TransportContract {

    @Override
    public Connection connect(Settings settings) throws IOException {
        return new RelayedChild(settings, StdioClientTransport.Builder::build);
    }

    @Override
    public boolean launchesChild() {
        return true;
    }
}
