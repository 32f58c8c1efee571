package dev.sluice.mcp;

import dev.sluice.transport.Interceptor;
import dev.sluice.transport.JsonRpcPeer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** The interceptors of one of the adapter's transports. None can be added once they are in use. */
final class Interceptors {

    private final List<Interceptor> added = new ArrayList<>();
    private boolean inUse;

    synchronized void add(Interceptor interceptor) {
        Objects.requireNonNull(interceptor, "interceptor");
        if (inUse) {
            throw new IllegalStateException(
                    "The transport is in use already. Add interceptors before you build the SDK's client or server");
        }
        added.add(interceptor);
    }

    synchronized List<Interceptor> use() {
        inUse = true;
        return List.copyOf(added);
    }

    JsonRpcPeer.Builder addTo(JsonRpcPeer.Builder peer) {
        use().forEach(peer::interceptor);
        return peer;
    }
}
