package dev.sluice.transport.internal.lifecycle;

import dev.sluice.transport.Transport;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import reactor.core.publisher.Mono;
import reactor.util.context.Context;
import reactor.util.context.ContextView;

/**
 * Whoever starts a transport and runs its handlers: a peer, or a call of {@code serve}. It holds a {@link Transport}
 * that may be a user's wrapper. The {@code Context} of its start passes through any wrapper, and so introduces it to
 * the {@link Lifecycle} underneath, if there is one.
 */
public final class Owner {

    private final Transport transport;
    private volatile @Nullable Lifecycle lifecycle;

    public Owner(Transport transport) {
        this.transport = transport;
    }

    public Mono<Void> start() {
        return transport.start().contextWrite(context -> context.put(Owner.class, this));
    }

    /** The context for handlers. A close that is subscribed with it does not wait, since it waits for them. */
    public Context contextForHandlers(ContextView caller) {
        return Context.of(caller).put(this, true).put(transport, true).put(transport.close(), true);
    }

    /** The fault that closes the transport, if there is one and the transport is Sluice's. */
    public @Nullable Throwable fault() {
        Lifecycle known = lifecycle;
        return known == null ? null : known.fault();
    }

    /** Whether this is a client whose server has gone, so that no handler's reply can be of use. */
    public boolean hasLostItsServer() {
        Lifecycle known = lifecycle;
        return known != null
                && known.endpoint().role == Role.CLIENT
                && !known.endpoint().canSend();
    }

    Logger logger() {
        Lifecycle known = lifecycle;
        return known == null ? LoggerFactory.getLogger(transport.getClass()) : known.endpoint().log;
    }

    static @Nullable Owner adopt(Lifecycle lifecycle, ContextView start) {
        Owner owner = start.getOrDefault(Owner.class, null);
        if (owner != null) {
            owner.lifecycle = lifecycle;
        }
        return owner;
    }
}
