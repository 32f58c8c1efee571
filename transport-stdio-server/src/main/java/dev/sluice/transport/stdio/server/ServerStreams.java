package dev.sluice.transport.stdio.server;

import dev.sluice.transport.internal.concurrent.Deadline;
import dev.sluice.transport.internal.io.ReadLoop;
import dev.sluice.transport.internal.io.StreamEndpoint;
import dev.sluice.transport.internal.lifecycle.Options;
import dev.sluice.transport.internal.lifecycle.Role;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A server's stdin and stdout: the process's own, or substitutes. */
final class ServerStreams extends StreamEndpoint {

    /**
     * A substitute may ignore both close and interrupt, and stdin on Windows does. A read on them that lasts this long
     * is left behind.
     */
    private static final Duration READ_PATIENCE = Duration.ofMillis(50);

    /** A read on {@link ProcessStdin} ends as its channel closes, unless the thread is starved. */
    private static final Duration OWN_READ_PATIENCE = Duration.ofSeconds(1);

    private final InputStream in;
    private final OutputStream out;

    private ServerStreams(Options options, InputStream in, OutputStream out) {
        super("server", Role.SERVER, options);
        this.in = in;
        this.out = out;
    }

    /** Null stands for the process's own stream, and for the default logger. */
    static ServerStreams of(
            Options options, @Nullable Logger logger, @Nullable InputStream stdin, @Nullable OutputStream stdout) {
        OutputStream out = stdout == null ? ownStdout() : CheckedPrintStream.wrapIfNeeded(stdout);
        // Only now, with stdout claimed: a console appender may keep the System.out that it sees as logging starts.
        Logger log = logger == null ? LoggerFactory.getLogger(StdioServerTransport.class) : logger;
        return new ServerStreams(options.withLogger(log), stdin == null ? ownStdin() : stdin, out);
    }

    static void claimStdout() {
        System.out.flush();
        System.setOut(System.err);
    }

    private static InputStream ownStdin() {
        return File.separatorChar == '\\'
                ? new WindowsStdin(new FileInputStream(FileDescriptor.in))
                : new ProcessStdin();
    }

    /** Not {@code System.out}, which swallows a broken pipe, nor a channel, which an interrupt closes for good. */
    private static OutputStream ownStdout() {
        claimStdout();
        return new FileOutputStream(FileDescriptor.out);
    }

    @Override
    protected boolean keepsJvmAlive() {
        return in instanceof ProcessStdin || in instanceof WindowsStdin;
    }

    @Override
    protected void open() {
        connect(in, out);
    }

    @Override
    protected void endReading(ReadLoop reader, Deadline deadline) {
        reader.stop();
        if (in instanceof ProcessStdin own) {
            own.close();
            reader.finish(deadline, OWN_READ_PATIENCE);
        } else {
            reader.finish(deadline, READ_PATIENCE);
        }
    }

    @Override
    protected List<AutoCloseable> resources() {
        return List.of(in, out);
    }
}
