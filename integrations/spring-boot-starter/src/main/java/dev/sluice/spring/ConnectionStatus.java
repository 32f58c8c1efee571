package dev.sluice.spring;

import dev.sluice.spring.ManagedServer.State;
import dev.sluice.transport.MalformedLineException;
import dev.sluice.transport.stdio.client.SupervisedTransport;
import dev.sluice.transport.stdio.client.UnexpectedExit;
import dev.sluice.transport.stdio.client.UnexpectedExitException;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** What has become of a connection, gathered from the signals of its latest supervised transport. */
final class ConnectionStatus {

    private record Failure(String message, Instant time) {}

    private State state = State.NEW;
    private @Nullable SupervisedTransport current;
    private int restarts;
    private @Nullable Failure lastFailure;

    // Exits and restarts are signalled on two threads, so either may be the first to name an exit.
    private @Nullable UnexpectedExit unrecovered;
    private @Nullable UnexpectedExit recoveredFrom;

    synchronized void watch(SupervisedTransport transport) {
        current = transport;
        unrecovered = null;
        transport.errors().subscribe(fault -> fault(transport, fault));
        transport.onReconnect().subscribe(this::restarted);
        transport.onClose().subscribe(null, null, () -> ended(transport));
    }

    synchronized State state() {
        if (state != State.RUNNING) {
            return state;
        }
        if (current != null && current.isOutOfRestarts()) {
            return State.FAILED;
        }
        return unrecovered == null ? State.RUNNING : State.RESTARTING;
    }

    synchronized ManagedServer.Report report(boolean optional) {
        Map<String, Object> summary = new LinkedHashMap<>();
        summary.put("restarts", restarts);
        if (lastFailure != null) {
            summary.put("lastFailure", lastFailure.message());
            summary.put("lastFailureAt", lastFailure.time().toString());
        }
        OptionalLong pid = current == null ? OptionalLong.empty() : current.pid();
        return new ManagedServer.Report(
                state(), optional, summary, pid.isPresent() ? Map.of("pid", pid.getAsLong()) : Map.of());
    }

    synchronized void initialized() {
        enter(State.RUNNING);
    }

    synchronized void failed(String message) {
        lastFailure = new Failure(message, Instant.now());
        enter(State.FAILED);
    }

    /** A close that was asked for is no failure, and closing does not hide one. */
    synchronized void closed() {
        enter(state() == State.FAILED ? State.FAILED : State.CLOSED);
    }

    private void enter(State next) {
        if (state != State.CLOSED) {
            state = next;
        }
    }

    private synchronized void ended(SupervisedTransport transport) {
        if (transport.equals(current)) {
            enter(State.FAILED);
        }
    }

    private synchronized void fault(SupervisedTransport transport, Throwable fault) {
        if (!transport.equals(current)) {
            return;
        }
        if (fault instanceof UnexpectedExitException exit) {
            unrecovered = exit.exit().equals(recoveredFrom) ? null : exit.exit();
        }
        // Many servers print a greeting to stdout, which costs nothing but a warning.
        if (!(fault instanceof MalformedLineException)) {
            lastFailure = new Failure(String.valueOf(fault.getMessage()), Instant.now());
        }
    }

    private synchronized void restarted(UnexpectedExit cause) {
        restarts++;
        recoveredFrom = cause;
        if (cause.equals(unrecovered)) {
            unrecovered = null;
        }
    }
}
