/** The client side of MCP over stdio: launches, watches and restarts a server process. */
module dev.sluice.transport.stdio.client {
    requires transitive dev.sluice.transport;
    requires static org.jspecify;

    exports dev.sluice.transport.stdio.client;
}
