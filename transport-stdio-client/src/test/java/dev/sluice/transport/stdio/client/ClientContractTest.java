package dev.sluice.transport.stdio.client;

import dev.sluice.transport.testkit.Connection;
import dev.sluice.transport.testkit.Settings;
import dev.sluice.transport.testkit.TransportContract;

class ClientContractTest extends ChildProcessCase implements TransportContract {

    @Override
    public Connection connect(Settings settings) {
        return new Puppet(directory, child -> Puppet.with(settings, child).build());
    }

    @Override
    public boolean launchesChild() {
        return true;
    }
}
