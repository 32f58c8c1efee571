package dev.sluice.transport.stdio.client;

import dev.sluice.transport.LineTooLongException;
import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.Deadline;
import dev.sluice.transport.internal.Endpoint;
import dev.sluice.transport.internal.Lifecycle;
import dev.sluice.transport.internal.Outbound;
import dev.sluice.transport.internal.ReadLoop;
import dev.sluice.transport.internal.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import reactor.core.publisher.Mono;
import reactor.core.publisher.MonoSink;
import reactor.core.publisher.Sinks;

/** A child process as a transport's endpoint: its launch, and the two ways in which it ends. */
final class Subprocess implements Endpoint {

    /**
     * How long to wait for what follows a child's end at once, if it follows at all: its exit code after its stdout
     * has closed, its exit after SIGTERM, and the end of its pipes unless a descendant holds them.
     */
    private static final Duration PATIENCE = Duration.ofMillis(500);

    /** How long the report of an exit waits for a slow logger to get to the end of stderr. */
    private static final Duration LOGGER_PATIENCE = Duration.ofSeconds(5);

    private record Running(Process process, ProcessTree tree, StderrPump stderr) {}

    private final Launch launch;
    private final Duration exitGrace;
    private final int maxStderrLineBytes;
    private final Logger log;
    private final Threads threads;
    private final Sinks.One<UnexpectedExit> unexpectedExit = Sinks.one();

    private volatile @Nullable Running running;

    /** When whatever has had SIGTERM gets SIGKILL. Only the closer uses it. */
    private Deadline killAt = Deadline.afterMillis(0);

    /** When the close stops waiting for the pump. Only the closer uses it. */
    private Deadline drainEnds = Deadline.afterMillis(0);

    Subprocess(Launch launch, Duration exitGrace, int maxStderrLineBytes, Logger log, Threads threads) {
        this.launch = launch;
        this.exitGrace = exitGrace;
        this.maxStderrLineBytes = maxStderrLineBytes;
        this.log = log;
        this.threads = threads;
    }

    Mono<UnexpectedExit> unexpectedExit() {
        return unexpectedExit.asMono();
    }

    /** Completes {@link #unexpectedExit()} empty, unless it has its value. */
    void closed() {
        unexpectedExit.tryEmitEmpty();
    }

    @Override
    public Mono<Streams> open(Lifecycle lifecycle) {
        return Mono.create(opened -> threads.start("monitor", () -> launchAndWatch(opened, lifecycle)));
    }

    /** One thread does both, since a child may ask Linux to kill it when the thread that launched it ends. */
    private void launchAndWatch(MonoSink<Streams> opened, Lifecycle lifecycle) {
        Process process;
        try {
            process = launch.start();
        } catch (RuntimeException | Error e) {
            opened.error(e);
            return;
        }
        ProcessTree tree = new ProcessTree(process);
        StderrPump stderr = new StderrPump(
                new FirstOutput(process.getErrorStream(), tree::recordDescendants),
                new StderrLog(maxStderrLineBytes, log));
        running = new Running(process, tree, stderr);
        threads.start("stderr", stderr);
        Streams streams = new Streams(
                new FirstOutput(process.getInputStream(), tree::recordDescendants), process.getOutputStream());
        // The subscriber of start() may block, and the watch must not wait for it.
        threads.start("start", () -> opened.success(streams));
        tree.awaitChild(Deadline.never());
        lifecycle.beginClose(new TransportException("The subprocess exited"));
    }

    @Override
    public TransportException faultAtEndOfInput() {
        return new TransportException("The subprocess closed its stdout");
    }

    @Override
    public boolean hangsUp() {
        return true;
    }

    @Override
    public @Nullable TransportException hangUp(@Nullable TransportException fault, Outbound outbound) {
        Running child = Objects.requireNonNull(running);
        if (fault == null) {
            askToLeave(child, outbound);
            return null;
        }
        UnexpectedExit exit = findOutWhy(child, fault);
        UnexpectedExitException failure = new UnexpectedExitException("The subprocess " + launch.program(), exit);
        outbound.seal(failure);
        unexpectedExit.tryEmitValue(exit);
        return failure;
    }

    private void askToLeave(Running child, Outbound outbound) {
        Deadline terminateAt = Deadline.after(exitGrace);
        outbound.seal(null);
        child.tree().recordDescendants();
        // Both the flush and the close last as long as the child does not read, and the signals must not wait.
        threads.start("hang-up", () -> {
            outbound.flush(Deadline.never());
            closeStdin(child.process());
        });
        if (!child.tree().awaitAll(terminateAt)) {
            terminate(child.tree());
            killWhatStays(child.tree());
        }
    }

    private UnexpectedExit findOutWhy(Running child, TransportException fault) {
        child.tree().recordDescendants();
        boolean exited =
                !(fault instanceof LineTooLongException) && child.tree().awaitChild(Deadline.after(PATIENCE));
        terminate(child.tree());
        // The caller is waiting to hear the cause, so only descendants get the whole grace.
        if (!child.tree().awaitChild(Deadline.after(exitGrace.compareTo(PATIENCE) < 0 ? exitGrace : PATIENCE))) {
            child.tree().killChild();
        }
        child.stderr().awaitEnd(PATIENCE, Deadline.after(LOGGER_PATIENCE));
        OptionalInt exitCode = exited ? OptionalInt.of(child.process().exitValue()) : OptionalInt.empty();
        return new UnexpectedExit(exitCode, child.stderr().tail(), fault);
    }

    @Override
    public void endInput(ReadLoop reader, Deadline deadline) {
        drainEnds = deadline;
        reader.finish(deadline, PATIENCE.toMillis());
    }

    @Override
    public void afterInput(ReadLoop reader) {
        Running child = Objects.requireNonNull(running);
        killWhatStays(child.tree());
        Deadline stdoutEnds = Deadline.after(PATIENCE);
        boolean pipesEnded = child.stderr().awaitEnd(PATIENCE, drainEnds) && stdoutEnds.poll(() -> !reader.isReading());
        child.stderr().stop();
        if (!pipesEnded) {
            log.warn(
                    "A process that {} left behind still holds its pipes. It was not a descendant at the first output or"
                            + " at the close, so it cannot be found. A daemon thread stays until it ends",
                    launch.program());
        }
    }

    @Override
    public List<AutoCloseable> resources() {
        Running child = running;
        if (child == null) {
            return List.of();
        }
        Process process = child.process();
        return List.of(process.getOutputStream(), process.getInputStream(), process.getErrorStream());
    }

    private void terminate(ProcessTree tree) {
        killAt = Deadline.after(exitGrace);
        if (!exitGrace.isZero()) {
            tree.terminateAll();
        }
    }

    private void killWhatStays(ProcessTree tree) {
        if (!tree.awaitAll(killAt) && !tree.killAll()) {
            log.warn("{} or one of its descendants is still running after SIGKILL", launch.program());
        }
    }

    private void closeStdin(Process process) {
        try {
            process.getOutputStream().close();
        } catch (IOException e) {
            log.debug("The subprocess's stdin failed as it was closed", e);
        }
    }
}
