package dev.sluice.transport.stdio.client;

import static dev.sluice.transport.testkit.internal.Messages.note;
import static dev.sluice.transport.testkit.internal.Messages.padded;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.JsonRpcPeer;
import dev.sluice.transport.testkit.internal.Recorder;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.slf4j.event.Level;
import reactor.core.publisher.Mono;
import tools.jackson.databind.JsonNode;

/** A close asks first, then insists, and ends only when the child and its descendants have. */
class CloseTest extends ChildProcessCase {

    /** Notes each SIGTERM and stays. It waits on a FIFO that nobody writes, so that it has no child of its own. */
    private static final String STUBBORN = """
            trap 'echo TERM >>signals' TERM
            mkfifo never
            reply
            while :; do read -r nothing <>never; done
            """;

    @Test
    void aChildThatLeavesAtTheEndOfInputGetsNoSignalAndItsLastRepliesAreRead() throws IOException {
        StdioClientTransport transport =
                start(sh("cat >received; note 0; printf bye >&2; : >finished").exitGrace(ENDLESS));
        Recorder<JsonNode> inbound = Recorder.of(transport.inbound());
        transport.send(padded(note(1), LARGE)).subscribe();

        transport.close().block(PATIENCE);

        assertThat(read("received")).hasSize(LARGE + 1);
        assertThat(directory.resolve("finished")).exists();
        assertThat(inbound.end()).isCompleted();
        assertThat(inbound.items()).containsExactly(note(0));
        assertThat(log.lines()).containsExactly("INFO Subprocess stderr: bye");
        assertThat(transport.onUnexpectedExit().block(PATIENCE)).isNull();
    }

    @Test
    void anExitCodeDuringACloseIsNoFault() {
        StdioClientTransport transport = start(sh("serve; exit 1"));
        Recorder<Throwable> errors = Recorder.of(transport.errors());

        transport.close().block(PATIENCE);

        resultOf(errors.end());
        assertThat(errors.items()).isEmpty();
        assertThat(transport.onUnexpectedExit().block(PATIENCE)).isNull();
    }

    @Test
    void aChildThatIgnoresTheEndOfInputGetsSigtermAfterTheGraceAndIsStillHeard() {
        JsonRpcPeer peer = connect(sh("trap 'echo leaving >&2; exit' TERM; sleep 100 & reply; wait"));
        call(peer);

        assertThat(timeToClose(peer)).isGreaterThanOrEqualTo(Duration.ofSeconds(2));

        assertThat(log.lines()).contains("INFO Subprocess stderr: leaving");
    }

    @Test
    void aChildThatAlsoIgnoresSigtermIsKilledAfterASecondGrace() throws IOException {
        JsonRpcPeer peer = connect(sh(STUBBORN).exitGrace(Duration.ofSeconds(1)));
        call(peer);

        assertThat(timeToClose(peer)).isGreaterThanOrEqualTo(Duration.ofSeconds(2));

        assertThat(read("signals")).isEqualTo("TERM\n");
        assertThat(log.lines(Level.WARN)).isEmpty();
    }

    @Test
    void aGraceOfZeroKillsAtOnce() {
        JsonRpcPeer peer = connect(sh(STUBBORN).exitGrace(Duration.ZERO));
        call(peer);

        peer.close().block(PATIENCE);

        assertThat(directory.resolve("signals")).doesNotExist();
    }

    @Test
    void aStubbornServerBehindTwoWrappersIsKilledThoughTheyLeaveAtSigterm() throws IOException {
        program("server", "#!/bin/sh\n" + Scripts.FUNCTIONS + STUBBORN);
        JsonRpcPeer peer = connect(sh("sh -c './server; exit'; exit").exitGrace(SHORT));
        call(peer);
        assertThat(processes()).hasSize(3);

        peer.close().block(PATIENCE);

        assertNoProcessIsLeft();
    }

    @Test
    void aHelperThatOutlivesAWellBehavedChildGetsSigterm() {
        JsonRpcPeer peer = connect(sh("""
                        reply
                        read -r notification
                        (trap ': >terminated; exit' TERM; sleep 100 & : >started; wait) >/dev/null 2>&1 &
                        serve
                        """).exitGrace(Duration.ofSeconds(1)));
        call(peer);
        peer.sendNotification("launch the helper", null).block(PATIENCE);
        awaitFile("started");

        peer.close().block(PATIENCE);

        assertNoProcessIsLeft();
        assertThat(directory.resolve("terminated")).exists();
    }

    @Test
    void aHelperSeenAtTheFirstOutputIsEndedThoughItsParentHasLeftSince() {
        JsonRpcPeer peer = connect(sh("(sleep 100 & reply; reply); serve").exitGrace(SHORT));
        for (int i = 0; i < 3; i++) {
            call(peer);
        }
        assertThat(processes()).hasSize(2);

        peer.close().block(PATIENCE);

        assertNoProcessIsLeft();
    }

    @Test
    void theChildIsGoneWhenTheDrainRuns() {
        StdioClientTransport transport = start(sh("linger").exitGrace(SHORT));
        CompletableFuture<List<ProcessHandle>> seen = new CompletableFuture<>();
        transport.onDrain(Mono.fromRunnable(() -> seen.complete(processes())));

        transport.close().block(PATIENCE);

        assertThat(resultOf(seen)).isEmpty();
    }

    @Test
    void aCloseDuringTheStartEndsTheChildThatItLaunches() {
        for (int i = 0; i < 20; i++) {
            StdioClientTransport transport = build(sh("linger").exitGrace(Duration.ZERO));

            CompletableFuture<Void> started = transport.start().toFuture();
            transport.close().block(PATIENCE);

            assertNoProcessIsLeft();
            resultOf(started);
            assertThat(transport.onUnexpectedExit().block(PATIENCE)).isNull();
        }
    }

    @Test
    void aCloseDuringAStartThatFailsCompletes() {
        StdioClientTransport transport = build(command("no-such-server"));

        CompletableFuture<Void> started = transport.start().toFuture();
        transport.close().block(PATIENCE);

        assertThat(failureOf(started)).hasMessageContaining("No such program");
    }

    private Duration timeToClose(JsonRpcPeer peer) {
        long began = System.nanoTime();
        peer.close().block(PATIENCE);
        Duration time = Duration.ofNanos(System.nanoTime() - began);
        assertNoProcessIsLeft();
        return time;
    }

    @Test
    void anOrphanGetsSigtermAlsoWhenTheChildNeedsOne() {
        StdioClientTransport transport = start(sh("""
                (sh -c 'trap "touch terminated; exit" TERM; touch ready; while :; do sleep 0.05; done' >/dev/null 2>&1 &)
                touch orphaned; linger
                """).exitGrace(Duration.ofSeconds(1)));
        awaitFile("ready");
        awaitFile("orphaned");

        transport.close().block(PATIENCE);

        assertThat(directory.resolve("terminated")).exists();
    }
}
