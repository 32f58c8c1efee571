package dev.sluice.transport.stdio.server;

import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.sluice.transport.Transport;
import dev.sluice.transport.testkit.internal.Leaks;
import dev.sluice.transport.testkit.internal.RecordingLogger;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ReadableByteChannel;
import java.nio.channels.spi.AbstractInterruptibleChannel;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A close while a read is blocked as it is on Windows. {@link OwnProcessTest} runs on the real thing there. */
class WindowsStdinTest {

    private final BlockedChannel channel = new BlockedChannel();

    @AfterEach
    void noThreadStaysOnceTheReadReturns() {
        channel.returns.complete(null);
        Leaks.awaitNoSluiceThreads();
    }

    @Test
    void aSubstitutedChannelWhoseCloseWaitsForTheReadDoesNotHoldUpTheClose() {
        closeDuringARead(Channels.newInputStream(channel));

        assertThat(channel.returns).isNotDone();
    }

    @Test
    void stdinIsClosedOnlyOnceTheReadHasReturned() {
        CompletableFuture<Void> closed = new CompletableFuture<>();
        closeDuringARead(new WindowsStdin(new InputStream() {
            @Override
            public int read() {
                return channel.block();
            }

            @Override
            public void close() {
                closed.complete(null);
            }
        }));
        assertThat(closed).isNotDone();

        channel.returns.complete(null);

        assertThat(closed).succeedsWithin(PATIENCE);
    }

    @Test
    void stdinThatIsNotBeingReadIsClosedAtOnce() throws IOException {
        InputStream in = InputStream.nullInputStream();

        new WindowsStdin(in).close();

        assertThatIOException().isThrownBy(in::read);
    }

    private void closeDuringARead(InputStream in) {
        Transport transport = StdioServerTransport.builder()
                .stdin(in)
                .stdout(OutputStream.nullOutputStream())
                .logger(new RecordingLogger())
                .build();
        transport.start().block(PATIENCE);
        await(channel.reading);
        transport.close().block(PATIENCE);
    }

    /** Like a {@code FileChannel} on Windows: a close or an interrupt does not end the read, but waits for it. */
    private static final class BlockedChannel extends AbstractInterruptibleChannel implements ReadableByteChannel {

        final CountDownLatch reading = new CountDownLatch(1);
        final CompletableFuture<Void> returns = new CompletableFuture<>();

        @Override
        public int read(ByteBuffer target) throws IOException {
            begin();
            try {
                return block();
            } finally {
                end(true);
            }
        }

        int block() {
            reading.countDown();
            returns.join();
            return -1;
        }

        @Override
        protected void implCloseChannel() {
            returns.join();
        }
    }
}
