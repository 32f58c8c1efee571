package dev.sluice.transport.stdio.client;

import dev.sluice.transport.Transport;
import java.util.OptionalLong;
import reactor.core.publisher.Mono;

/** A transport to a child that can end without being asked to. */
public interface SupervisableTransport extends Transport {

    /**
     * Reports an end that nobody asked for: the child exited, or it stopped serving and was killed. The transport then
     * closes. This does not wait for the {@link #inbound()} subscriber, who gets the lines already written and then an
     * {@link UnexpectedExitException}.
     *
     * @return the exit, for late subscribers too; empty after a {@link #close()} or a failed start
     */
    Mono<UnexpectedExit> onUnexpectedExit();

    /** {@return the child's process id while it runs, and otherwise empty} */
    default OptionalLong pid() {
        return OptionalLong.empty();
    }
}
