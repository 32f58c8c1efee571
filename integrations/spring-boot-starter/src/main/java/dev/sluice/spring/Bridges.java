package dev.sluice.spring;

import dev.sluice.bridge.McpBridge;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.context.SmartLifecycle;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.ServerResponse;
import reactor.core.publisher.Mono;

/** The bridges that the starter serves. They stop together, in the phase in which a bridge that is a bean would. */
final class Bridges implements SluiceBridges, ManagedServer.Source, SmartLifecycle, DisposableBean {

    private static final Logger log = LoggerFactory.getLogger(Bridges.class);
    private static final RouterFunction<ServerResponse> NO_ROUTE = request -> Mono.empty();

    private final BridgeDefinitions definitions;
    private final List<SluiceBridgeCustomizer> customizers;
    private final Instruments instruments;
    private volatile RouterFunction<ServerResponse> routes = NO_ROUTE;

    // Guarded by this.
    private final Map<String, ManagedBridge> served = new LinkedHashMap<>();
    private final Set<McpBridge> draining = new HashSet<>();
    private boolean running = true;

    Bridges(BridgeDefinitions definitions, List<SluiceBridgeCustomizer> customizers, Instruments instruments) {
        this.definitions = definitions;
        this.customizers = customizers;
        this.instruments = instruments;
    }

    /** If one of them is refused, the spare children of the others are closed again. */
    void serveConfigured() {
        try {
            definitions.configured().forEach(this::serve);
        } catch (RuntimeException refusal) {
            stop();
            throw refusal;
        }
    }

    /** One route, which follows the changes. */
    RouterFunction<ServerResponse> routes() {
        return request -> routes.route(request);
    }

    @Override
    public Mono<Void> put(String name, List<String> command, Map<String, String> options) {
        Objects.requireNonNull(name, "name");
        List<String> argv = List.copyOf(command);
        Map<String, String> keys = Map.copyOf(options);
        return Mono.defer(() -> serve(definitions.given(name, argv, keys))
                        .map(this::drain)
                        .orElse(Mono.empty()))
                .onErrorMap(
                        SetupException.class, refusal -> new IllegalArgumentException(refusal.getMessage(), refusal));
    }

    @Override
    public Mono<Boolean> remove(String name) {
        return Mono.defer(
                () -> withdraw(name).map(old -> drain(old).thenReturn(true)).orElse(Mono.just(false)));
    }

    @Override
    public synchronized Set<String> names() {
        return Collections.unmodifiableSet(new LinkedHashSet<>(served.keySet()));
    }

    @Override
    public synchronized List<ManagedBridge> servers() {
        return List.copyOf(served.values());
    }

    @Override
    public synchronized void start() {
        running = true;
        served.values().forEach(each -> each.bridge().start());
    }

    @Override
    public void stop() {
        closeAll().block();
    }

    @Override
    public void stop(Runnable callback) {
        closeAll().doOnTerminate(callback).subscribe();
    }

    @Override
    public synchronized boolean isRunning() {
        return running;
    }

    /** A context that fails to start stops no bean. One that has stopped this has waited as long as it wants to. */
    @Override
    public void destroy() {
        if (isRunning()) {
            stop();
        }
    }

    /** Returns the bridge that has lost its place, if one has. */
    private synchronized Optional<ManagedBridge> serve(BridgeDefinition definition) {
        if (!running) {
            throw new IllegalStateException("The app is stopping, so no bridge can be added");
        }
        served.values().stream()
                .filter(other -> !other.name().equals(definition.name()))
                .forEach(other -> definition.checkPathIsNot(other.path()));
        ManagedBridge fresh = definition.open(customizers, instruments);
        log.info("Serving the MCP server {} at {}", JsonFile.quote(fresh.name()), fresh.path());
        return reroute(served.put(fresh.name(), fresh));
    }

    private synchronized Optional<ManagedBridge> withdraw(String name) {
        return reroute(served.remove(name));
    }

    private Optional<ManagedBridge> reroute(@Nullable ManagedBridge old) {
        routes = served.values().stream()
                .map(each -> each.bridge().route(each.path()))
                .reduce(RouterFunction::and)
                .orElse(NO_ROUTE);
        if (old != null) {
            draining.add(old.bridge());
        }
        return Optional.ofNullable(old);
    }

    /** The close goes on if its caller cancels. */
    private Mono<Void> drain(ManagedBridge old) {
        log.info("Closing the former bridge {} after its running calls", JsonFile.quote(old.name()));
        Mono<Void> gone = old.bridge().close().doOnTerminate(() -> forget(old)).cache();
        gone.subscribe();
        return gone;
    }

    private synchronized void forget(ManagedBridge old) {
        draining.remove(old.bridge());
        old.meters().dispose();
    }

    private synchronized Mono<Void> closeAll() {
        running = false;
        return Mono.when(Stream.concat(served.values().stream().map(ManagedBridge::bridge), draining.stream())
                .map(McpBridge::close)
                .toList());
    }
}
