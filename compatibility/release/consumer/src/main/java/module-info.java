module dev.sluice.consumer {
    requires dev.sluice.transport.stdio.client;
    requires dev.sluice.transport.stdio.server;
}
