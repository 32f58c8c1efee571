/** The transport contract, line framing, a JSON-RPC peer and an in-memory pair. */
@SuppressWarnings("module") // The two modules that share the internal package are built after this one.
module dev.sluice.transport {
    requires transitive org.reactivestreams;
    requires transitive org.slf4j;
    requires transitive reactor.core;
    requires transitive tools.jackson.databind;
    requires static org.jspecify;

    exports dev.sluice.transport;
    exports dev.sluice.transport.internal to
            dev.sluice.transport.stdio.client,
            dev.sluice.transport.stdio.server;
}
