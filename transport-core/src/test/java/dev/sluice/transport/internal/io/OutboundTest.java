package dev.sluice.transport.internal.io;

import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static dev.sluice.transport.testkit.internal.Waits.steadily;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.sluice.transport.internal.concurrent.Deadline;
import dev.sluice.transport.internal.concurrent.Threads;
import dev.sluice.transport.internal.io.SendQueue.Send;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import reactor.test.StepVerifier;

class OutboundTest {

    private final Outbound outbound = new Outbound(new SendQueue(100, new Threads("test")));

    @Test
    void theSinkCarriesLinesOnDemandAndSealingCompletesItAfterThem() {
        StepVerifier.create(outbound.lines(), 0)
                .then(() -> List.of(line(), line()).forEach(outbound::add))
                .then(() -> outbound.seal(null))
                .thenRequest(1)
                .expectNextCount(1)
                .thenRequest(1)
                .expectNextCount(1)
                .expectComplete()
                .verify(PATIENCE);

        assertThat(outbound.takeFlushed(1)).hasSize(1);
        assertThat(outbound.awaitEmpty(Deadline.afterMillis(0))).isFalse();
        assertThat(outbound.takeFlushed(1)).hasSize(1);
        assertThat(outbound.awaitEmpty(Deadline.afterMillis(0))).isTrue();
    }

    @Test
    void anAbortHandsOverEveryLineFreesTheReaderAndRefusesMoreWithItsFirstCause() {
        IOException cause = new IOException("Broken pipe");
        outbound.add(line());
        outbound.add(line());
        outbound.awaitUnwrittenAtMost(20, () -> false);
        CompletableFuture<Void> reader =
                CompletableFuture.runAsync(() -> outbound.awaitUnwrittenAtMost(19, () -> false));
        steadily(() -> assertThat(reader).isNotDone());

        assertThat(outbound.abort(cause)).hasSize(2);

        resultOf(reader);
        assertThatThrownBy(() -> outbound.add(line())).hasCause(cause);
        outbound.seal(new IOException("later"));
        assertThatThrownBy(() -> outbound.add(line())).hasCause(cause);
    }

    @Test
    void theReaderGoesOnOnceEnoughOfALongBatchHasLeft() {
        for (int round = 0; round < 2; round++) {
            outbound.add(line());
            CompletableFuture<Void> reader =
                    CompletableFuture.runAsync(() -> outbound.awaitUnwrittenAtMost(4, () -> false));
            outbound.wrote(5);
            steadily(() -> assertThat(reader).isNotDone());

            outbound.wrote(1);

            resultOf(reader);
            outbound.takeFlushed(1);
        }
    }

    private static Send line() {
        return new Send(ByteBuffer.allocate(10), null);
    }
}
