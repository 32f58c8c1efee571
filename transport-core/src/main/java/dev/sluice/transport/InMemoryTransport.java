package dev.sluice.transport;

import dev.sluice.transport.internal.lifecycle.Options;
import dev.sluice.transport.internal.memory.PipeEnd;

/**
 * Makes two linked transports, for tests. They frame, bound and close as the stdio transports do, with a pipe in
 * memory between them. The pipe holds up to 1 MiB until the other end starts and reads. When one end has closed, the
 * other closes too.
 */
public final class InMemoryTransport {

    private InMemoryTransport() {}

    /** {@return two linked transports with the default options, neither of them started} */
    public static Pair pair() {
        return pair(JsonLines.DEFAULT_MAX_LINE_BYTES);
    }

    /**
     * Links two transports, neither of them started.
     *
     * @param maxLineBytes the line limit of both
     * @return the two
     */
    public static Pair pair(int maxLineBytes) {
        Options options = Options.defaults(InMemoryTransport.class)
                .withMaxLineBytes(maxLineBytes)
                .withCloseOnShutdown(false);
        return PipeEnd.pair(options, options);
    }

    /**
     * Two linked transports.
     *
     * @param client the end whose reading never waits for its writing
     * @param server the end that stops reading while its output is not read
     */
    public record Pair(Transport client, Transport server) {}
}
