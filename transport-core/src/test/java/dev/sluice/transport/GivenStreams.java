package dev.sluice.transport;

import dev.sluice.transport.internal.concurrent.Deadline;
import dev.sluice.transport.internal.io.ReadLoop;
import dev.sluice.transport.internal.io.StreamEndpoint;
import dev.sluice.transport.internal.lifecycle.Options;
import dev.sluice.transport.internal.lifecycle.Role;
import dev.sluice.transport.testkit.internal.Waits;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;

/** Puts the read loop, the writer and the close sequence on streams whose behaviour a test scripts. */
final class GivenStreams extends StreamEndpoint {

    private final InputStream in;
    private final OutputStream out;

    private GivenStreams(Role role, Options options, InputStream in, OutputStream out) {
        super("scripted", role, options);
        this.in = in;
        this.out = out;
    }

    static Options options(Logger log) {
        return Options.defaults(GivenStreams.class)
                .withLogger(log)
                .withDrainTimeout(Duration.ofMinutes(5))
                .withCloseOnShutdown(false);
    }

    static Transport transport(Role role, Options options, InputStream in, OutputStream out) {
        return new GivenStreams(role, options, in, out).transport();
    }

    @Override
    protected void open() {
        connect(in, out);
    }

    @Override
    protected void endReading(ReadLoop reader, Deadline deadline) {
        if (in instanceof ScriptedInput scripted && scripted.staysOpen()) {
            // As a client does, which reads on to the end of what its child has written.
            reader.finish(deadline, Duration.ofSeconds(1));
            return;
        }
        reader.stop();
        if (in instanceof ScriptedInput scripted) {
            scripted.close();
        }
        reader.finish(deadline, Waits.PATIENCE);
    }

    @Override
    public List<AutoCloseable> resources() {
        return List.of(in, out);
    }
}
