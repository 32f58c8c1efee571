package dev.sluice.transport;

import dev.sluice.transport.internal.Deadline;
import dev.sluice.transport.internal.Endpoint;
import dev.sluice.transport.internal.Lifecycle;
import dev.sluice.transport.internal.Options;
import dev.sluice.transport.internal.ReadLoop;
import dev.sluice.transport.internal.Role;
import dev.sluice.transport.testkit.internal.Waits;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;
import reactor.core.publisher.Mono;

/** Puts the read loop, the writer and the close sequence on streams whose behaviour a test scripts. */
record GivenStreams(InputStream in, OutputStream out) implements Endpoint {

    static Options options(Logger log) {
        return Options.defaults(GivenStreams.class)
                .withLogger(log)
                .withDrainTimeout(Duration.ofMinutes(5))
                .withCloseOnShutdown(false);
    }

    static Transport transport(Role role, Options options, InputStream in, OutputStream out) {
        return new EndpointTransport(role, options, new GivenStreams(in, out));
    }

    @Override
    public Mono<Streams> open(Lifecycle lifecycle) {
        return Mono.just(new Streams(in, out));
    }

    @Override
    public void endInput(ReadLoop reader, Deadline deadline) {
        if (in instanceof ScriptedInput scripted && scripted.staysOpen()) {
            // As a client does, which reads on to the end of what its child has written.
            reader.finish(deadline, 1000);
            return;
        }
        reader.stop();
        if (in instanceof ScriptedInput scripted) {
            scripted.close();
        }
        reader.finish(deadline, Waits.PATIENCE.toMillis());
    }

    @Override
    public List<AutoCloseable> resources() {
        return List.of(in, out);
    }
}
