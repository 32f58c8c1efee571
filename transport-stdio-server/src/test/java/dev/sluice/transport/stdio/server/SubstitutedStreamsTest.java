package dev.sluice.transport.stdio.server;

import static dev.sluice.transport.testkit.internal.Messages.note;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.await;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.transport.Transport;
import dev.sluice.transport.testkit.internal.Leaks;
import dev.sluice.transport.testkit.internal.Recorder;
import dev.sluice.transport.testkit.internal.RecordingLogger;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class SubstitutedStreamsTest {

    @Test
    void requestsAreAnsweredAfterEndOfInputAndBothStreamsAreClosed() {
        List<String> closed = new CopyOnWriteArrayList<>();
        InputStream in = new ByteArrayInputStream("\uFEFF{\"n\":1}\r\n\r\njunk\n{\"n\":2}".getBytes(UTF_8)) {
            @Override
            public void close() {
                closed.add("stdin");
            }
        };
        ByteArrayOutputStream out = new ByteArrayOutputStream() {
            @Override
            public void close() {
                closed.add("stdout");
            }
        };
        PrintStream systemOut = System.out;

        StdioServerTransport.builder()
                .stdin(in)
                .stdout(out)
                .logger(new RecordingLogger())
                .build()
                .serve(requests -> requests.collectList().flatMapIterable(all -> all))
                .block(PATIENCE);

        assertThat(out.toString(UTF_8).lines())
                .satisfiesExactly(
                        line -> assertThat(line).contains("-32700"),
                        line -> assertThat(line).isEqualTo("{\"n\":1}"),
                        line -> assertThat(line).isEqualTo("{\"n\":2}"));
        assertThat(closed).containsExactlyInAnyOrder("stdin", "stdout");
        assertThat(System.out).isSameAs(systemOut);
    }

    @Test
    void aReadThatIgnoresCloseAndInterruptIsLeftBehindAndDeliversNothing() {
        CountDownLatch reading = new CountDownLatch(1);
        Semaphore bytesArrive = new Semaphore(0);
        InputStream deaf = new ByteArrayInputStream("{}\n".getBytes(UTF_8)) {
            @Override
            public synchronized int read(byte[] bytes, int offset, int length) {
                reading.countDown();
                bytesArrive.acquireUninterruptibly();
                return super.read(bytes, offset, length);
            }
        };
        Transport transport = server(deaf, OutputStream.nullOutputStream());
        Recorder<JsonNode> inbound = Recorder.of(transport.inbound());
        transport.start().block(PATIENCE);
        await(reading);

        transport.close().block(PATIENCE);

        assertThat(inbound.end()).isCompleted();
        bytesArrive.release();
        Leaks.awaitNoSluiceThreads();
        assertThat(inbound.items()).isEmpty();
    }

    @Test
    void aPrintStreamCannotHideABrokenPipe() throws IOException {
        OutputStream broken = OutputStream.nullOutputStream();
        broken.close();
        Transport transport = server(InputStream.nullInputStream(), new PrintStream(broken));
        CompletableFuture<Void> sent = new CompletableFuture<>();
        transport.onDrain(
                transport.send(note(0)).doOnError(sent::completeExceptionally).onErrorComplete());

        transport.start().block(PATIENCE);

        assertThat(failureOf(sent)).rootCause().hasMessageContaining("PrintStream");
        transport.onClose().block(PATIENCE);
    }

    @Test
    void theBuilderNamesTheOptionThatIsWrong() {
        StdioServerTransport.Builder builder = StdioServerTransport.builder();

        assertThatThrownBy(() -> builder.maxLineBytes(0)).hasMessage("maxLineBytes must be positive, but is 0");
        assertThatThrownBy(() -> builder.maxPendingBytes(-1)).hasMessageContaining("maxPendingBytes");
        assertThatThrownBy(() -> builder.drainTimeout(Duration.ofSeconds(-1))).hasMessageContaining("drainTimeout");
        assertThatThrownBy(() -> builder.stdin(null)).hasMessage("stdin");
        assertThatThrownBy(() -> builder.logger(null)).hasMessage("logger");
    }

    private static Transport server(InputStream in, OutputStream out) {
        return StdioServerTransport.builder().stdin(in).stdout(out).build();
    }
}
