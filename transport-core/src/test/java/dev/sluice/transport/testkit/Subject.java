package dev.sluice.transport.testkit;

import static dev.sluice.transport.testkit.internal.Messages.note;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.JsonLines;
import dev.sluice.transport.Transport;
import dev.sluice.transport.testkit.internal.Leaks;
import dev.sluice.transport.testkit.internal.RecordingLogger;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import tools.jackson.databind.JsonNode;

/** One test's transport and far end. Closing it ends both, and checks that no thread of Sluice's is left. */
final class Subject implements AutoCloseable {

    /** More than any test waits, so that a close which needs the timeout fails its test. */
    static final Duration LONG_DRAIN = Duration.ofMinutes(5);

    /** After {@link #clog}, a message this large cannot be written until the far end reads. */
    static final int STUCK_BYTES = 3 * 1024 * 1024;

    private final Set<Thread> earlierThreads = Thread.getAllStackTraces().keySet();

    final RecordingLogger log = new RecordingLogger();
    final List<Throwable> errors = new CopyOnWriteArrayList<>();
    final Connection far;
    final Transport transport;

    Subject(Rules rules) throws IOException {
        this(rules, LONG_DRAIN);
    }

    Subject(Rules rules, Duration drainTimeout) throws IOException {
        this(rules, JsonLines.DEFAULT_MAX_LINE_BYTES, Long.MAX_VALUE, drainTimeout);
    }

    Subject(Rules rules, int maxLineBytes, long maxPendingBytes, Duration drainTimeout) throws IOException {
        far = rules.connect(new Settings(log, maxLineBytes, maxPendingBytes, drainTimeout));
        transport = far.transport();
        transport.errors().subscribe(errors::add);
    }

    Subject start() throws IOException {
        transport.start().block(PATIENCE);
        far.awaitFarEnd();
        return this;
    }

    /** A far end that is itself a transport reads ahead until it holds one whole line. This gives it that line. */
    Subject clog() {
        transport.send(note(-1)).block(PATIENCE);
        return this;
    }

    void unclog() throws IOException {
        assertThat(far.read()).isEqualTo(note(-1));
    }

    CompletableFuture<Void> writeInBackground(Iterable<JsonNode> messages) {
        return CompletableFuture.runAsync(
                () -> {
                    try {
                        for (JsonNode message : messages) {
                            far.write(message);
                        }
                    } catch (IOException e) {
                        throw new UncheckedIOException(e);
                    }
                },
                task -> new Thread(task, "far-end").start());
    }

    @Override
    public void close() throws IOException {
        far.leave();
        transport.close().block(PATIENCE);
        Leaks.awaitNoSluiceThreadsBut(earlierThreads);
    }
}
