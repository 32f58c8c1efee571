package dev.sluice.spring;

import dev.sluice.transport.MalformedLineException;
import dev.sluice.transport.stdio.client.SupervisedTransport;
import dev.sluice.transport.stdio.client.UnexpectedExit;
import dev.sluice.transport.stdio.client.UnexpectedExitException;
import java.time.Instant;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What has become of one supervised transport, gathered from its signals. */
final class ConnectionStatus {

    enum State {
        NEW,
        RUNNING,
        RESTARTING,
        FAILED,
        CLOSED
    }

    record Failure(String message, Instant time) {}

    record Snapshot(State state, int restarts, @Nullable Failure lastFailure) {}

    private State state = State.NEW;
    private int restarts;
    private @Nullable Failure lastFailure;

    // Exits and restarts are signalled on two threads. Comparing the latest of each does not depend on which is first.
    private @Nullable UnexpectedExit lastExit;
    private @Nullable UnexpectedExit recoveredFrom;

    void watch(SupervisedTransport transport) {
        transport.errors().subscribe(this::fault);
        transport.onReconnect().subscribe(this::restarted);
        transport.onClose().subscribe(null, null, () -> end(State.FAILED));
    }

    synchronized Snapshot snapshot() {
        boolean restarting = state == State.RUNNING && !Objects.equals(lastExit, recoveredFrom);
        return new Snapshot(restarting ? State.RESTARTING : state, restarts, lastFailure);
    }

    synchronized void started() {
        if (state == State.NEW) {
            state = State.RUNNING;
        }
    }

    synchronized void failed(String message) {
        lastFailure = new Failure(message, Instant.now());
        end(State.FAILED);
    }

    /** The first end stands: a close that was asked for is no failure, and closing does not hide one. */
    synchronized void end(State last) {
        if (state != State.FAILED && state != State.CLOSED) {
            state = last;
        }
    }

    private synchronized void fault(Throwable fault) {
        if (fault instanceof UnexpectedExitException exit) {
            lastExit = exit.exit();
        }
        // Many servers print a greeting to stdout, which costs nothing but a warning.
        if (!(fault instanceof MalformedLineException)) {
            lastFailure = new Failure(String.valueOf(fault.getMessage()), Instant.now());
        }
    }

    private synchronized void restarted(UnexpectedExit cause) {
        restarts++;
        recoveredFrom = cause;
    }
}
