package dev.sluice.transport.stdio.client;

import dev.sluice.transport.testkit.Connection;
import dev.sluice.transport.testkit.Settings;
import dev.sluice.transport.testkit.TransportContract;

class SupervisorContractTest extends ChildProcessCase implements TransportContract {

    @Override
    public Connection connect(Settings settings) {
        return new Puppet(
                directory,
                child -> SupervisedTransport.builder(Puppet.with(settings, child)::build)
                        .maxRestarts(0)
                        .logger(settings.logger())
                        .maxPendingBytes(settings.maxPendingBytes())
                        .drainTimeout(settings.drainTimeout())
                        .build());
    }

    @Override
    public boolean launchesChild() {
        return true;
    }
}
