package dev.sluice.compatibility.windows;

import dev.sluice.transport.stdio.client.SupervisedTransport;
import dev.sluice.transport.testkit.Connection;
import dev.sluice.transport.testkit.Settings;
import java.io.IOException;

class SupervisorContractIT extends ClientContractIT {

    @Override
    public Connection connect(Settings settings) throws IOException {
        return new RelayedChild(
                settings,
                child -> SupervisedTransport.builder(child::build)
                        .maxRestarts(0)
                        .logger(settings.logger())
                        .maxPendingBytes(settings.maxPendingBytes())
                        .drainTimeout(settings.drainTimeout())
                        .build());
    }
}
