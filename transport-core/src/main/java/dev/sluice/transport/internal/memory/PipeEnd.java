package dev.sluice.transport.internal.memory;

import dev.sluice.transport.InMemoryTransport;
import dev.sluice.transport.internal.concurrent.Deadline;
import dev.sluice.transport.internal.io.ReadLoop;
import dev.sluice.transport.internal.io.StreamEndpoint;
import dev.sluice.transport.internal.lifecycle.Options;
import dev.sluice.transport.internal.lifecycle.Role;
import java.time.Duration;
import java.util.List;
import reactor.core.publisher.Mono;

/** One end of an in-memory pair. */
public final class PipeEnd extends StreamEndpoint {

    private static final Duration READ_PATIENCE = Duration.ofSeconds(1);

    private final Pipe in;
    private final Pipe out;
    private volatile Mono<Void> closeOtherEnd = Mono.empty();

    private PipeEnd(Role role, Options options, Pipe in, Pipe out) {
        super("memory", role, options);
        this.in = in;
        this.out = out;
    }

    public static InMemoryTransport.Pair pair(Options clientOptions, Options serverOptions) {
        Pipe toServer = new Pipe();
        Pipe toClient = new Pipe();
        PipeEnd client = new PipeEnd(Role.CLIENT, clientOptions, toClient, toServer);
        PipeEnd server = new PipeEnd(Role.SERVER, serverOptions, toServer, toClient);
        client.closeOtherEnd = server.transport().close();
        server.closeOtherEnd = client.transport().close();
        return new InMemoryTransport.Pair(client.transport(), server.transport());
    }

    @Override
    protected void open() {
        connect(in.in(), out.out());
    }

    @Override
    protected boolean canSend() {
        return super.canSend() && !in.isClosed();
    }

    /** If the other end has closed, all that it wrote is still read. Otherwise reading stops where it is. */
    @Override
    protected void endReading(ReadLoop reader, Deadline deadline) {
        if (!in.isClosed()) {
            reader.stop();
            in.stopReading();
        }
        reader.finish(deadline, READ_PATIENCE);
    }

    @Override
    protected List<AutoCloseable> resources() {
        return List.of(() -> {
            out.close();
            // Before its pipe closes, so that the other end's stuck write fails as closed and not as a fault.
            closeOtherEnd.subscribe();
            in.close();
        });
    }
}
