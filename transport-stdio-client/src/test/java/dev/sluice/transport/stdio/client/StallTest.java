package dev.sluice.transport.stdio.client;

import static dev.sluice.transport.testkit.internal.Messages.note;
import static dev.sluice.transport.testkit.internal.Messages.padded;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static dev.sluice.transport.testkit.internal.Waits.steadily;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.SendQueueFullException;
import dev.sluice.transport.TransportAlreadyClosedException;
import dev.sluice.transport.testkit.internal.Recorder;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Flux;
import tools.jackson.databind.JsonNode;

/** A side that does not read holds up neither the other direction nor the close. */
class StallTest extends ChildProcessCase {

    @Test
    void aChildThatNeverReadsFillsTheQueueAndTheCloseFailsWhatWaits() {
        StdioClientTransport transport =
                start(sh("linger").maxPendingBytes(3L * LARGE + 3).exitGrace(SHORT));
        List<CompletableFuture<Void>> waiting = IntStream.range(0, 3)
                .mapToObj(n -> transport.send(padded(note(n), LARGE)).toFuture())
                .toList();

        assertThat(failureOf(transport.send(note(3)))).isInstanceOf(SendQueueFullException.class);
        assertThat(waiting).noneMatch(CompletableFuture::isDone);
        transport.close().block(PATIENCE);

        assertThat(waiting)
                .allSatisfy(send -> assertThat(failureOf(send)).isInstanceOf(TransportAlreadyClosedException.class));
    }

    @Test
    void aChildThatNeverReadsIsStillHeardAndItsExitFailsWhatWaits() throws IOException {
        StdioClientTransport transport = start(sh("await_file go; note 0; exit 9"));
        Recorder<JsonNode> inbound = Recorder.of(transport.inbound());
        CompletableFuture<Void> stuck = transport.send(padded(note(0), LARGE)).toFuture();
        CompletableFuture<Void> behind = transport.send(note(1)).toFuture();

        Files.createFile(directory.resolve("go"));

        assertThat(inbound.await(1)).containsExactly(note(0));
        assertThat(exitIn(failureOf(stuck)).exitCode()).hasValue(9);
        assertThat(exitIn(failureOf(behind)).exitCode()).hasValue(9);
    }

    /** {@code cat} reads on only when its output is read, and each echo makes the reader send again. */
    @Test
    void bothSidesCanSendLargeMessagesAtOnce() {
        StdioClientTransport transport = start(command("cat"));
        CompletableFuture<List<Integer>> echoed = transport
                .inbound()
                .map(message -> message.get("n").intValue())
                .doOnNext(n -> {
                    if (n < 4) {
                        transport.send(padded(note(n + 4), LARGE)).subscribe();
                    }
                })
                .take(8)
                .collectSortedList()
                .toFuture();

        Flux.range(0, 4).flatMap(n -> transport.send(padded(note(n), LARGE))).blockLast(PATIENCE);

        assertThat(resultOf(echoed)).containsExactly(0, 1, 2, 3, 4, 5, 6, 7);
    }

    @Test
    void withNoDemandTheChildIsHeldUpButSendsAndStderrAreNot() {
        StdioClientTransport transport = start(sh("""
                { yes "$(note 0)" | head -n 50000; : >written; } &
                read -r line; echo heard >&2; wait; serve
                """));
        Recorder<JsonNode> inbound = Recorder.of(transport.inbound(), 0);

        transport.send(note(1)).block(PATIENCE);

        steadily(() -> assertThat(log.lines()).containsExactly("INFO Subprocess stderr: heard"));
        assertThat(directory.resolve("written")).doesNotExist();
        inbound.requestUnbounded();
        assertThat(inbound.await(50_000)).hasSize(50_000);
    }

    @Test
    void aCloseWithNoDemandEndsAChildThatFloodsAndKeepsWhatWasRead() {
        StdioClientTransport transport = start(sh("exec yes \"$(note 0)\"").exitGrace(SHORT));
        Recorder<JsonNode> inbound = Recorder.of(transport.inbound(), 1);
        inbound.await(1);

        transport.close().block(PATIENCE);
        inbound.requestUnbounded();

        resultOf(inbound.end());
        assertThat(inbound.items()).hasSizeBetween(2, 10_000).containsOnly(note(0));
    }
}
