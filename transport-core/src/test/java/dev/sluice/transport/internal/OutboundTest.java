package dev.sluice.transport.internal;

import static dev.sluice.transport.testkit.internal.Waits.resultOf;
import static dev.sluice.transport.testkit.internal.Waits.steadily;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class OutboundTest {

    private final Outbound outbound = new Outbound(100);

    @Test
    void oneThreadWritesAtATimeAndLearnsWhetherMoreWaits() {
        assertThat(outbound.add(line())).isTrue();
        assertThat(outbound.add(line())).isFalse();
        Batch first = outbound.take();
        assertThat(first.bytes()).isEqualTo(20);

        assertThat(outbound.add(line())).isTrue();
        assertThat(outbound.take()).isNull();
        assertThat(outbound.written(first)).isTrue();
        assertThat(outbound.flush(Deadline.afterMillis(0))).isFalse();

        assertThat(outbound.written(outbound.take())).isFalse();
        assertThat(outbound.flush(Deadline.afterMillis(0))).isTrue();
    }

    @Test
    void anAbortHandsOverEveryLineFreesTheReaderAndRefusesMoreWithItsFirstCause() {
        IOException cause = new IOException("Broken pipe");
        outbound.add(line());
        outbound.take();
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
            Batch batch = outbound.take();
            CompletableFuture<Void> reader =
                    CompletableFuture.runAsync(() -> outbound.awaitUnwrittenAtMost(4, () -> false));
            outbound.progressed(5);
            steadily(() -> assertThat(reader).isNotDone());

            outbound.progressed(1);

            resultOf(reader);
            outbound.written(batch);
        }
    }

    private static Batch.Line line() {
        return new Batch.Line(ByteBuffer.allocate(10), null);
    }
}
