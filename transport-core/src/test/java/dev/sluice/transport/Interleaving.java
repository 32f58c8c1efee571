package dev.sluice.transport;

import static dev.sluice.transport.testkit.internal.Messages.note;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.internal.lifecycle.Role;
import dev.sluice.transport.testkit.internal.Recorder;
import dev.sluice.transport.testkit.internal.RecordingLogger;
import dev.sluice.transport.testkit.internal.Waits;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.event.Level;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

/** One transport, the things that can happen to it in any order, and what must be true once it has closed. */
final class Interleaving {

    enum Event {
        START,
        SEND,
        CLOSE,
        LINE,
        END_OF_INPUT,
        READ_FAILURE,
        WRITE_FAILURE
    }

    private final ScriptedInput in = new ScriptedInput();
    private final ScriptedOutput out = new ScriptedOutput();
    private final RecordingLogger log = new RecordingLogger();
    private final Transport transport;
    private final List<String> signals = new CopyOnWriteArrayList<>();
    private final List<CompletableFuture<Void>> starts = new CopyOnWriteArrayList<>();
    private final List<CompletableFuture<List<String>>> closes = new CopyOnWriteArrayList<>();
    private final Map<JsonNode, CompletableFuture<Void>> sends = new ConcurrentHashMap<>();
    private final AtomicInteger lastNote = new AtomicInteger();
    private final Recorder<JsonNode> inbound;

    Interleaving(Role role) {
        transport = GivenStreams.transport(role, GivenStreams.options(log), in, out);
        inbound = Recorder.of(transport.inbound().doOnNext(line -> happen(Event.SEND)));
        transport.onDrain(Mono.fromRunnable(() -> signals.add("drain")));
        transport.onClose().subscribe(null, null, () -> signals.add("closed"));
    }

    void happen(Event event) {
        switch (event) {
            case START -> starts.add(transport.start().toFuture());
            case SEND -> {
                JsonNode message = note(lastNote.incrementAndGet());
                sends.put(message, transport.send(message).toFuture());
            }
            case CLOSE ->
                closes.add(transport
                        .close()
                        .then(Mono.fromSupplier(() -> List.copyOf(signals)))
                        .toFuture());
            case LINE -> in.give(note(0));
            case END_OF_INPUT -> in.end();
            case READ_FAILURE -> in.fail(new IOException("read"));
            case WRITE_FAILURE -> out.fail(new IOException("write"));
        }
    }

    /** Runs each list of events on a thread of its own, all at once. */
    void race(List<List<Event>> threads) {
        CyclicBarrier together = new CyclicBarrier(threads.size());
        List<FutureTask<Void>> runs = threads.stream()
                .map(events -> new FutureTask<Void>(() -> {
                    together.await();
                    events.forEach(this::happen);
                    return null;
                }))
                .toList();
        runs.forEach(run -> new Thread(run).start());
        runs.forEach(Waits::resultOf);
    }

    void closeAndCheck() {
        happen(Event.CLOSE);
        closes.forEach(close -> assertThat(resultOf(close)).containsExactly("drain", "closed"));
        assertThat(inbound.end()).isDone();
        assertThat(starts.stream().filter(Interleaving::succeeds)).hasSizeLessThanOrEqualTo(1);
        List<JsonNode> confirmed = sends.keySet().stream()
                .filter(message -> succeeds(sends.get(message)))
                .toList();
        assertThat(out.messages()).containsExactlyInAnyOrderElementsOf(confirmed);
        assertThat(out.isClosed()).isTrue();
        assertThat(signals).containsExactly("drain", "closed");
        assertThat(log.lines(Level.WARN)).allMatch(line -> line.contains("Closing the transport"));
    }

    /** Waits for the outcome, which must be a success or one of the transport's own failures. */
    private static boolean succeeds(CompletableFuture<Void> outcome) {
        Throwable failure = resultOf(outcome.handle((done, thrown) -> thrown));
        if (failure != null) {
            assertThat(failure).isInstanceOf(TransportException.class);
        }
        return failure == null;
    }
}
