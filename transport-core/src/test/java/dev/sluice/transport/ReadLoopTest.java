package dev.sluice.transport;

import static dev.sluice.transport.testkit.internal.Messages.json;
import static dev.sluice.transport.testkit.internal.Messages.note;
import static dev.sluice.transport.testkit.internal.Messages.notes;
import static dev.sluice.transport.testkit.internal.Messages.padded;
import static dev.sluice.transport.testkit.internal.Waits.PATIENCE;
import static dev.sluice.transport.testkit.internal.Waits.eventually;
import static dev.sluice.transport.testkit.internal.Waits.failureOf;
import static dev.sluice.transport.testkit.internal.Waits.steadily;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.internal.lifecycle.Role;
import dev.sluice.transport.testkit.internal.Recorder;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.slf4j.event.Level;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.test.StepVerifier;
import tools.jackson.databind.JsonNode;

class ReadLoopTest extends ScriptedTransport {

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            Server listening | -32700
            {"a":1} tail     | -32700
            {"a":            | -32700
            [{"a":1}]        | -32600
            null             | -32600
            42               | -32600
            """)
    void aServerAnswersJunkWithNoIdAndReadsOn(String junk, int code) {
        in.give(junk + "\n").give(note(1)).end();

        assertThat(start(Role.SERVER).inbound().next().block(PATIENCE)).isEqualTo(note(1));

        transport.onClose().block(PATIENCE);
        assertThat(out.messages()).singleElement().satisfies(answer -> {
            assertThat(answer.has("id")).isFalse();
            assertThat(answer.at("/error/code").intValue()).isEqualTo(code);
            assertThat(answer.at("/error/message").stringValue())
                    .startsWith(code == -32700 ? "Parse error" : "Invalid request");
        });
        assertThat(log.lines(Level.WARN)).singleElement().asString().contains(junk);
        eventually(() -> assertThat(errors).singleElement().isInstanceOf(MalformedLineException.class));
    }

    @Test
    void aClientSkipsJunkWithAnEscapedWarningAndNeverAnswers() {
        in.give("\u001b[32mready\rINFO forged\n[]\n").give(note(1)).end();

        StepVerifier.create(start(Role.CLIENT).inbound(), 1)
                .expectNext(note(1))
                .expectComplete()
                .verify(PATIENCE);

        transport.onClose().block(PATIENCE);
        assertThat(out.messages()).isEmpty();
        assertThat(log.lines(Level.WARN)).hasSize(2).first().asString().contains("\\x1B[32mready\\x0DINFO");
        eventually(() -> assertThat(errors).hasSize(2));
    }

    @ParameterizedTest
    @CsvSource({"-1,1", "-1,99", "-1,100", "0,1", "0,50", "0,100", "0,101", "1,1", "1,99", "1,100", "1,500"})
    void theLimitHoldsWhereverTheReadsEnd(int overLimit, int bytesPerRead) {
        options = options.withMaxLineBytes(100);
        JsonNode message = padded(note(1), 100 + overLimit);
        ByteBuffer line = JsonLines.encode(message);
        for (int at = 0; at < line.limit(); at += bytesPerRead) {
            in.give(Arrays.copyOfRange(line.array(), at, Math.min(line.limit(), at + bytesPerRead)));
        }

        Mono<JsonNode> first = start(Role.SERVER).inbound().next();

        if (overLimit < 0) {
            assertThat(first.block(PATIENCE)).isEqualTo(message);
        } else {
            assertThat(failureOf(first)).isInstanceOf(LineTooLongException.class);
            transport.onClose().block(PATIENCE);
        }
    }

    @Test
    void aLastLineNeedsNoNewlineAtACleanEndOfInput() {
        in.give("{\"a\":1}").end();

        assertThat(start(Role.SERVER).inbound().collectList().block(PATIENCE)).containsExactly(json("{'a':1}"));
    }

    @Test
    void aFailedReadKeepsTheWholeLinesAndDropsThePartialOne() {
        IOException failure = new IOException("Input/output error");
        in.give("{\"a\":1}\n{\"a\":2}").fail(failure);

        Recorder<JsonNode> inbound = Recorder.of(start(Role.SERVER).inbound());

        assertThat(failureOf(inbound.end())).hasCause(failure).hasMessageContaining("Reading failed");
        assertThat(inbound.items()).containsExactly(json("{'a':1}"));
        transport.onClose().block(PATIENCE);
        assertThat(log.lines(Level.WARN)).singleElement().asString().contains("Input/output error");
        assertThat(failureOf(transport.send(note(0)))).hasRootCause(failure);
    }

    @Test
    void runningOutOfMemoryClosesTheTransportWithThatCause() {
        in.fail(new OutOfMemoryError("Java heap space"));

        assertThat(failureOf(start(Role.SERVER).inbound().next())).hasCauseInstanceOf(OutOfMemoryError.class);
    }

    @Test
    void aPartialLineIsNoMessageWhenACallClosesTheTransport() {
        in.give("{\"a\":1}");
        Recorder<JsonNode> inbound = Recorder.of(start(Role.SERVER).inbound());
        eventually(() -> assertThat(in.bytesRead()).isPositive());

        transport.close().block(PATIENCE);

        assertThat(inbound.end()).isCompleted();
        assertThat(inbound.items()).isEmpty();
        assertThat(log.lines()).isEmpty();
    }

    @Test
    void aNonBlockingInputThatHasNothingYetIsReadAgain() {
        in.give("").give("").give("{\"a\"").give("").give(":1}\n");

        assertThat(start(Role.SERVER).inbound().next().block(PATIENCE)).isEqualTo(json("{'a':1}"));
    }

    @Test
    void withNoDemandOneBufferIsReadAndNothingIsParsed() {
        in.give("junk\n".repeat(100_000));

        start(Role.CLIENT);

        steadily(() -> assertThat(in.bytesRead()).isEqualTo(64 * 1024));
        assertThat(log.lines()).isEmpty();
    }

    @Test
    void aReadThatDoesNotEndIsGivenUpAndThenInterrupted() {
        in.give(note(0)).stayOpen();
        Recorder<JsonNode> inbound = Recorder.of(start(Role.CLIENT).inbound());

        transport.close().block(PATIENCE);

        assertThat(inbound.end()).isCompleted();
        assertThat(errors).isEmpty();
    }

    @Test
    void aFaultInWhatIsReadDuringACloseIsStillReported() {
        IOException failure = new IOException("Input/output error");
        in.give(note(0)).fail(failure).stayOpen();

        start(Role.CLIENT).close().block(PATIENCE);

        assertThat(failureOf(transport.inbound().then())).hasCause(failure);
        eventually(() -> assertThat(errors)
                .singleElement()
                .extracting(Throwable::getCause)
                .isSameAs(failure));
    }

    @Test
    void whatACloseReadsWithNoDemandIsBounded() {
        in.give("{}\n".repeat(1_000_000)).stayOpen();

        start(Role.CLIENT).close().block(PATIENCE);

        assertThat(in.bytesRead()).isEqualTo(21 * 64 * 1024);
    }

    @Test
    void aLineThatEndsWithinAByteOrderMarkIsJunkLikeAnyOther() {
        in.give(new byte[] {'{', '}', '\n', (byte) 0xEF, '\n'}).end();

        assertThat(start(Role.CLIENT).inbound().collectList().block(PATIENCE)).containsExactly(json("{}"));
    }

    @Test
    void anInterruptFlagThatACallbackLeavesSetHarmsNothing() {
        in.give(note(0)).give(note(1)).end();

        Flux<JsonNode> inbound = start(Role.SERVER)
                .inbound()
                .doOnNext(m -> Thread.currentThread().interrupt());

        assertThat(inbound.collectList().block(PATIENCE)).isEqualTo(notes(2));
    }
}
