/** The server side of MCP over stdio. */
module dev.sluice.transport.stdio.server {
    requires transitive dev.sluice.transport;
    requires static org.jspecify;

    exports dev.sluice.transport.stdio.server;
}
