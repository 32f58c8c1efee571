package dev.sluice.transport;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.sluice.transport.testkit.internal.Recorder;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import reactor.core.publisher.Flux;
import reactor.test.StepVerifier;
import reactor.test.publisher.TestPublisher;
import tools.jackson.databind.JsonNode;

class JsonLinesSplitTest {

    private static final int LIMIT = 20;

    static IntStream chunkSizes() {
        return IntStream.rangeClosed(1, LIMIT + 6);
    }

    @ParameterizedTest
    @MethodSource("chunkSizes")
    void aLineOneByteBelowTheLimitPasses(int chunk) {
        String longest = "x".repeat(LIMIT - 1);

        StepVerifier.create(lines("a\n" + longest + "\n" + longest, chunk))
                .expectNext("a", longest, longest)
                .verifyComplete();
    }

    @ParameterizedTest
    @MethodSource("chunkSizes")
    void aLineAtOrAboveTheLimitFailsAfterTheLinesBeforeIt(int chunk) {
        for (String line : List.of("x".repeat(LIMIT), "x".repeat(LIMIT + 1), "x".repeat(LIMIT - 1) + "\r")) {
            StepVerifier.create(lines("a\n" + line + "\nb\n", chunk))
                    .expectNext("a")
                    .verifyErrorSatisfies(e -> assertThat(e)
                            .isInstanceOf(LineTooLongException.class)
                            .hasMessageContaining("20 bytes")
                            .hasMessageContaining("maxLineBytes"));
        }
    }

    @Test
    void theLimitIsRaisedAsItIsReachedWithNoWaitForTheNewline() {
        TestPublisher<ByteBuffer> chunks = TestPublisher.create();

        StepVerifier.create(chunks.flux().transform(JsonLines.split(LIMIT)))
                .then(() -> chunks.next(UTF_8.encode("x".repeat(LIMIT - 1))).assertNotCancelled())
                .then(() -> chunks.next(UTF_8.encode("x")))
                .verifyError(LineTooLongException.class);
        chunks.assertCancelled();
    }

    @ParameterizedTest
    @MethodSource("chunkSizes")
    void inputAsPeopleSaveItGivesTheSameLines(int chunk) {
        StepVerifier.create(lines("\uFEFFone\r\n\r\n \t\n\n\uFEFF\n two é\r\nthree", chunk))
                .expectNext("one", " two é", "three")
                .verifyComplete();
    }

    @Test
    void aFailureOfTheInputWaitsForTheWholeLinesAndDropsThePartialOne() {
        Flux<ByteBuffer> chunks =
                Flux.just(UTF_8.encode("a\nb\npartial")).concatWith(Flux.error(new IOException("reset")));

        StepVerifier.create(
                        chunks.transform(JsonLines.split(LIMIT))
                                .map(line -> UTF_8.decode(line).toString()),
                        1)
                .expectNext("a")
                .thenRequest(1)
                .expectNext("b")
                .verifyError(IOException.class);
    }

    @Test
    void theNextChunkIsNotRequestedWhileLinesWait() {
        AtomicInteger taken = new AtomicInteger();
        Flux<ByteBuffer> chunks =
                Flux.range(0, 9).hide().map(n -> UTF_8.encode("a\nb\nc\n")).doOnNext(c -> taken.incrementAndGet());

        Recorder<ByteBuffer> lines = Recorder.of(chunks.transform(JsonLines.split(LIMIT)), 2);

        assertThat(lines.items()).hasSize(2);
        assertThat(taken).hasValue(1);
    }

    @Test
    void chunksOfAnyKindAreReadFromTheirPositionAndLeftUnchanged() {
        ByteBuffer direct = ByteBuffer.allocateDirect(40).order(ByteOrder.LITTLE_ENDIAN);
        direct.put("skip{\"a\":1}\n{\"a\":2}\n{\"a\"".getBytes(UTF_8)).flip().position(4);
        Flux<JsonNode> messages = Flux.just(
                        direct, ByteBuffer.allocate(0), UTF_8.encode(":3}").asReadOnlyBuffer())
                .transform(JsonLines.split(LIMIT))
                .map(JsonLines::decode);

        for (int subscription = 0; subscription < 2; subscription++) {
            StepVerifier.create(messages)
                    .expectNext(json("{'a':1}"), json("{'a':2}"), json("{'a':3}"))
                    .verifyComplete();
        }
    }

    @Test
    void aLineThatSpansChunksIsNotOverwrittenByTheNext() {
        List<ByteBuffer> lines = Flux.just("aaaa", "a\nbb", "b\ncccc", "cccccc\nd", "d")
                .map(UTF_8::encode)
                .transform(JsonLines.split(LIMIT))
                .collectList()
                .block();

        assertThat(lines)
                .map(line -> UTF_8.decode(line).toString())
                .containsExactly("aaaaa", "bbb", "cccccccccc", "dd");
    }

    @Test
    void theLimitMustBePositive() {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> JsonLines.split(0))
                .withMessageContaining("maxLineBytes");
    }

    private static Flux<String> lines(String text, int chunk) {
        byte[] bytes = text.getBytes(UTF_8);
        return Flux.range(0, (bytes.length + chunk - 1) / chunk)
                .map(n -> ByteBuffer.wrap(bytes, n * chunk, Math.min(chunk, bytes.length - n * chunk)))
                .transform(JsonLines.split(LIMIT))
                .map(line -> UTF_8.decode(line).toString());
    }
}
