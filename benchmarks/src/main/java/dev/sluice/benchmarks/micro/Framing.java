package dev.sluice.benchmarks.micro;

import dev.sluice.transport.JsonLines;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.infra.Blackhole;
import reactor.core.publisher.Flux;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** Splitting, decoding and encoding, through {@link JsonLines}. One operation is one message. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@SuppressWarnings("NullAway.Init") // JMH sets the fields.
public class Framing {

    /** Enough lines for a split that its subscription weighs little beside them. */
    private static final int LINES = 128;

    private static final int CHUNK_BYTES = 1 << 16;

    /** The README describes each. */
    @Param({"small", "structured", "large", "document"})
    public String message;

    private JsonNode tree;
    private ByteBuffer line;
    private Flux<ByteBuffer> lines;

    @Setup
    public void prepare() {
        tree = example(message);
        line = JsonLines.encode(tree);
        ByteBuffer stream = ByteBuffer.allocate(LINES * line.remaining());
        for (int i = 0; i < LINES; i++) {
            stream.put(line.duplicate());
        }
        List<ByteBuffer> chunks = new ArrayList<>();
        for (int at = 0; at < stream.limit(); at += CHUNK_BYTES) {
            chunks.add(stream.slice(at, Math.min(CHUNK_BYTES, stream.limit() - at)));
        }
        lines = Flux.fromIterable(chunks).transform(JsonLines.split(JsonLines.DEFAULT_MAX_LINE_BYTES));
        Long intact = lines.map(JsonLines::decode).filter(tree::equals).count().block();
        if (intact == null || intact != LINES) {
            throw new IllegalStateException(intact + " of " + LINES + " messages came out as they went in");
        }
    }

    @Benchmark
    @OperationsPerInvocation(LINES)
    public void split(Blackhole blackhole) {
        lines.subscribe(blackhole::consume);
    }

    @Benchmark
    public JsonNode decode() {
        return JsonLines.decode(line);
    }

    @Benchmark
    public ByteBuffer encode() {
        return JsonLines.encode(tree);
    }

    /** The message that a value of {@link #message} stands for. */
    public static JsonNode example(String kind) {
        ObjectNode envelope =
                JsonNodeFactory.instance.objectNode().put("jsonrpc", "2.0").put("id", 12_345);
        if (kind.equals("structured")) {
            var rows =
                    envelope.putObject("result").putObject("structuredContent").putArray("rows");
            for (int i = 0; i < 100; i++) {
                rows.addObject()
                        .put("id", i)
                        .put("city", "Zürich 東京 " + i)
                        .put("open", i % 2 == 0)
                        .put("note", "a \"quoted\"\nline");
            }
        } else {
            ObjectNode params = envelope.put("method", "tools/call").putObject("params");
            params.put("name", "echo").putObject("arguments").put("text", text(kind));
        }
        return envelope;
    }

    private static String text(String kind) {
        return switch (kind) {
            case "large" -> "x".repeat(1 << 20);
            case "document" -> "A line of a file, as a tool would return it — with one long dash.\n".repeat(1 << 14);
            default -> "x".repeat(100);
        };
    }
}
