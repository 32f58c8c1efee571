package dev.sluice.transport;

import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.sluice.transport.internal.lifecycle.Role;
import dev.sluice.transport.testkit.internal.RecordingLogger;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.reactivestreams.Publisher;
import org.reactivestreams.tck.PublisherVerification;
import org.testng.annotations.AfterMethod;
import reactor.core.publisher.Flux;
import tools.jackson.databind.JsonNode;

/** The Reactive Streams TCK on {@code inbound()}. Its optional rules for several subscribers are skipped. */
public class InboundTckTest extends PublisherVerification<JsonNode> {

    private final List<Transport> opened = new CopyOnWriteArrayList<>();

    public InboundTckTest() {
        super(SplitTckTest.patientEnvironment());
    }

    @Override
    public Publisher<JsonNode> createPublisher(long messages) {
        return inboundOf(new InputStream() {
            private long left = messages;

            @Override
            public int read(byte[] bytes, int offset, int length) {
                int count = (int) Math.min(left, 4);
                left -= count;
                byte[] lines = "{}\n".repeat(count).getBytes(UTF_8);
                System.arraycopy(lines, 0, bytes, offset, lines.length);
                return count == 0 ? -1 : lines.length;
            }

            @Override
            public int read() {
                throw new UnsupportedOperationException();
            }
        });
    }

    @Override
    public Publisher<JsonNode> createFailedPublisher() {
        Flux<JsonNode> failed = inboundOf(new ScriptedInput().fail(new IOException("read")));
        opened.get(opened.size() - 1).onClose().block(PATIENCE);
        return failed;
    }

    @AfterMethod
    public void closeAll() {
        Flux.fromIterable(opened).flatMap(Transport::close).blockLast(PATIENCE);
        opened.clear();
    }

    private Flux<JsonNode> inboundOf(InputStream in) {
        Transport transport = GivenStreams.transport(
                Role.SERVER, GivenStreams.options(new RecordingLogger()), in, new ScriptedOutput());
        opened.add(transport);
        transport.start().block(PATIENCE);
        return transport.inbound();
    }
}
