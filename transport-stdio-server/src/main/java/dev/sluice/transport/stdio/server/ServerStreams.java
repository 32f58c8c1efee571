package dev.sluice.transport.stdio.server;

import dev.sluice.transport.internal.Deadline;
import dev.sluice.transport.internal.Endpoint;
import dev.sluice.transport.internal.Lifecycle;
import dev.sluice.transport.internal.ReadLoop;
import dev.sluice.transport.internal.Threads;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Mono;

/** A server's stdin and stdout: the process's own, or substitutes. */
final class ServerStreams implements Endpoint {

    /** A substitute may ignore both close and interrupt, so a read on it that lasts this long is left behind. */
    private static final long READ_PATIENCE_MILLIS = 50;

    /** A read on the process's own stdin ends as its channel closes, unless the thread is starved. */
    private static final long OWN_READ_PATIENCE_MILLIS = 1000;

    private final InputStream in;
    private final OutputStream out;
    private final Threads threads;

    /** Null stands for the process's own stream. */
    ServerStreams(@Nullable InputStream stdin, @Nullable OutputStream stdout, Threads threads) {
        this.in = stdin == null ? new OwnStdin() : stdin;
        this.out = stdout == null ? ownStdout() : HonestPrintStream.wrapIfNeeded(stdout);
        this.threads = threads;
    }

    static void claimStdout() {
        System.out.flush();
        System.setOut(System.err);
    }

    /** Not {@code System.out}, which swallows a broken pipe, nor a channel, which an interrupt closes for good. */
    private static OutputStream ownStdout() {
        claimStdout();
        return new FileOutputStream(FileDescriptor.out);
    }

    @Override
    public Mono<Streams> open(Lifecycle lifecycle) {
        if (in instanceof OwnStdin) {
            threads.start("keep-alive", () -> lifecycle.afterClose().block(), false);
        }
        return Mono.just(new Streams(in, out));
    }

    @Override
    public void endInput(ReadLoop reader, Deadline deadline) {
        reader.stop();
        if (in instanceof OwnStdin own) {
            own.close();
            reader.finish(deadline, OWN_READ_PATIENCE_MILLIS);
        } else {
            reader.finish(deadline, READ_PATIENCE_MILLIS);
        }
    }

    @Override
    public List<AutoCloseable> resources() {
        return List.of(in, out);
    }
}
