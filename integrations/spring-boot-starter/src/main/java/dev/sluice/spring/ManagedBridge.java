package dev.sluice.spring;

import dev.sluice.bridge.BridgeStatus;
import dev.sluice.bridge.McpBridge;
import dev.sluice.transport.TransportException;
import java.util.LinkedHashMap;
import java.util.Map;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;

/**
 * A bridge with its name, as health and the Actuator endpoint see it.
 *
 * @param path where it is served; empty for a bean of the app's, whose route the starter does not know
 * @param meters to dispose when the bridge has closed for good
 */
record ManagedBridge(
        String name, String path, McpBridge bridge, boolean optional, BridgeHealth health, Disposable meters)
        implements ManagedServer {

    private static final String NO_LAUNCH = "The server could not be launched. The cause is in the bridge's log";

    /** It is optional, since its factory may fail on purpose, and no property could say so. */
    static ManagedBridge ofBean(String beanName, McpBridge bridge) {
        return new ManagedBridge(
                beanName, "", bridge, true, new BridgeHealth(System::nanoTime), Disposables.disposed());
    }

    @Override
    public Kind kind() {
        return Kind.BRIDGE;
    }

    @Override
    public Report report() {
        BridgeStatus status = bridge.status();
        Map<String, Object> summary = new LinkedHashMap<>();
        summary.put("children", status.children().size());
        summary.put("sessions", status.sessions().size());
        summary.put("restarts", status.restarts());
        State state = bridge.isRunning() ? health.judge(status) : State.CLOSED;
        if (state == State.FAILED) {
            summary.put("lastFailure", NO_LAUNCH);
        }
        Map<String, Object> more = new LinkedHashMap<>();
        if (!path.isEmpty()) {
            more.put("path", path);
        }
        more.put(
                "children",
                status.children().stream().map(ManagedBridge::describe).toList());
        more.put(
                "sessions",
                status.sessions().stream().map(ManagedBridge::describe).toList());
        more.put("bufferedBytes", status.bufferedBytes());
        return new Report(state, optional, summary, more);
    }

    @Override
    public Mono<Void> restart() {
        return bridge.restartChildren()
                .then(Mono.defer(() -> health.cannotLaunch(bridge.status())
                        ? Mono.error(new TransportException(NO_LAUNCH))
                        : Mono.empty()));
    }

    private static Map<String, Object> describe(BridgeStatus.Child child) {
        Map<String, Object> facts = new LinkedHashMap<>();
        facts.put("name", child.name());
        facts.put("state", child.state().name());
        child.pid().ifPresent(pid -> facts.put("pid", pid));
        child.principal().ifPresent(user -> facts.put("principal", user));
        facts.put("openCalls", child.openCalls());
        facts.put("waitingBytes", child.waitingBytes());
        return facts;
    }

    private static Map<String, Object> describe(BridgeStatus.Session session) {
        Map<String, Object> facts = new LinkedHashMap<>();
        facts.put("number", session.number());
        session.principal().ifPresent(user -> facts.put("principal", user));
        facts.put("openCalls", session.openCalls());
        facts.put("openStreams", session.openStreams());
        facts.put("idleSeconds", session.idleFor().toSeconds());
        return facts;
    }
}
