package dev.sluice.bridge.internal.sharing;

import dev.sluice.bridge.Isolation;
import dev.sluice.bridge.internal.children.Children;
import dev.sluice.bridge.internal.children.Tenant;
import dev.sluice.bridge.internal.limits.Facilities;
import dev.sluice.transport.JsonLines;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import reactor.core.publisher.Mono;

/** Decides which shared server a user gets: one for each principal, or one for everybody. */
public final class SharedServers {

    private final Children children;
    private final Facilities facilities;
    private final boolean perPrincipal;
    private final SharedServer everybodys;
    private final Map<Object, SharedServer> byUser = new ConcurrentHashMap<>();

    public SharedServers(Children children, Facilities facilities) {
        this.children = children;
        this.facilities = facilities;
        this.perPrincipal = facilities.options().isolation() == Isolation.PRINCIPAL;
        this.everybodys =
                new SharedServer(Tenant.Kind.EVERYBODY, "shared child", Optional.empty(), children, facilities);
        facilities.timers().every(facilities.options().idleTimeout().dividedBy(4), this::closeIdle);
    }

    /** The user's server. Asking counts as use, so that the server is not dropped before the caller gets to it. */
    public SharedServer of(User user) {
        if (!perPrincipal) {
            return everybodys;
        }
        return byUser.compute(user.identity(), (identity, known) -> {
            SharedServer server = known != null ? known : create(user);
            server.updatePrincipal(user.principal());
            server.activity().clientSentMessage();
            return server;
        });
    }

    /** Notes the credentials of a request that goes to a session. */
    public void updatePrincipal(User user) {
        SharedServer server = perPrincipal ? byUser.get(user.identity()) : null;
        if (server != null) {
            server.updatePrincipal(user.principal());
        }
    }

    /**
     * Runs {@code closeChildren}, and then launches a child again for each server that had one. The era is probed anew,
     * since a restart often follows an upgrade.
     */
    public Mono<Void> restartAround(Mono<Void> closeChildren) {
        return Mono.defer(() -> {
            List<SharedServer> running = all().filter(SharedServer::hasChild).toList();
            all().forEach(SharedServer::forgetVerdict);
            return closeChildren.then(Mono.when(running.stream()
                    .map(server -> Mono.defer(server::child)
                            .doOnNext(child -> facilities.counters().countRestart())
                            .onErrorComplete())
                    .toList()));
        });
    }

    private SharedServer create(User user) {
        String name = "child of " + JsonLines.quote(user.name().orElse(""));
        return new SharedServer(Tenant.Kind.PRINCIPAL, name, user.principal(), children, facilities);
    }

    private void closeIdle() {
        all().forEach(SharedServer::closeChildIfIdle);
        for (Object identity : byUser.keySet()) {
            byUser.computeIfPresent(identity, (key, server) -> isUnused(server) ? null : server);
        }
    }

    private static boolean isUnused(SharedServer server) {
        return !server.hasChild()
                && !server.activity().hasSessions()
                && server.activity().isIdle();
    }

    private Stream<SharedServer> all() {
        return Stream.concat(Stream.of(everybodys), byUser.values().stream());
    }
}
