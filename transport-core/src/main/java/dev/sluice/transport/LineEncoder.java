package dev.sluice.transport;

import dev.sluice.transport.internal.Text;
import dev.sluice.transport.internal.UnencodableException;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.StreamWriteConstraints;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Turns a tree into a line with Jackson's generator. Only a node that wraps a Java object starts a mapper. */
final class LineEncoder {

    private static final JsonFactory GENERATORS = JsonFactory.builder()
            .streamWriteConstraints(StreamWriteConstraints.builder()
                    .maxNestingDepth(LineDecoder.MAX_DEPTH)
                    .build())
            .build();

    private LineEncoder() {}

    static ByteBuffer encode(JsonNode envelope) {
        if (!envelope.isObject()) {
            throw new UnencodableException(
                    "A message must be a JSON object, and this is " + envelope.getNodeType(), null);
        }
        Output line = new Output();
        try (JsonGenerator generator = GENERATORS.createGenerator(ObjectWriteContext.empty(), line)) {
            write(envelope, generator);
            generator.writeRaw('\n');
        } catch (RuntimeException e) {
            throw new UnencodableException("A message cannot be written as JSON: " + Text.describe(e), e);
        }
        return escapeLineBreaks(line.bytes());
    }

    private static void write(JsonNode node, JsonGenerator generator) {
        switch (node.getNodeType()) {
            case OBJECT -> {
                generator.writeStartObject();
                for (Map.Entry<String, JsonNode> property : node.properties()) {
                    generator.writeName(property.getKey());
                    write(property.getValue(), generator);
                }
                generator.writeEndObject();
            }
            case ARRAY -> {
                generator.writeStartArray();
                for (JsonNode element : node) {
                    write(element, generator);
                }
                generator.writeEndArray();
            }
            case STRING -> generator.writeString(node.stringValue());
            case NUMBER -> writeNumber(node, generator);
            case BOOLEAN -> generator.writeBoolean(node.booleanValue());
            case BINARY -> generator.writeBinary(node.binaryValue());
            case NULL, MISSING -> generator.writeNull();
            case POJO -> write(WrappedValues.toTree(node), generator);
        }
    }

    private static void writeNumber(JsonNode number, JsonGenerator generator) {
        switch (number.numberType()) {
            case INT, LONG -> generator.writeNumber(number.longValue());
            case BIG_INTEGER -> generator.writeNumber(number.bigIntegerValue());
            case FLOAT -> generator.writeNumber(number.floatValue());
            case DOUBLE -> generator.writeNumber(number.doubleValue());
            case BIG_DECIMAL -> generator.writeNumber(number.decimalValue());
        }
    }

    /** JSON lets U+0085, U+2028 and U+2029 stand in a string, but some line readers split on them. */
    private static ByteBuffer escapeLineBreaks(ByteBuffer line) {
        Output escaped = null;
        int copied = 0;
        for (int at = Bytes.findNonAscii(line, 0); at < line.limit(); at = Bytes.findNonAscii(line, at + 1)) {
            String escape = escapeAt(line, at);
            if (escape != null) {
                escaped = escaped == null ? new Output() : escaped;
                escaped.write(line.array(), line.arrayOffset() + copied, at - copied);
                escaped.writeBytes(escape.getBytes(StandardCharsets.US_ASCII));
                copied = at + (line.get(at) == (byte) 0xC2 ? 2 : 3);
            }
        }
        if (escaped == null) {
            return line;
        }
        escaped.write(line.array(), line.arrayOffset() + copied, line.limit() - copied);
        return escaped.bytes();
    }

    private static @Nullable String escapeAt(ByteBuffer line, int at) {
        // A line ends in a quote, a brace and a newline at least, so four bytes can be read here.
        int bytes = line.getInt(at);
        return switch (bytes >>> 8) {
            case 0xE280A8 -> "\\u2028";
            case 0xE280A9 -> "\\u2029";
            default -> bytes >>> 16 == 0xC285 ? "\\u0085" : null;
        };
    }

    /** Gives its array away without a copy. */
    private static final class Output extends ByteArrayOutputStream {

        Output() {
            super(0);
        }

        ByteBuffer bytes() {
            return ByteBuffer.wrap(buf, 0, count);
        }
    }

    /** A wrapped object or raw value is written and read back, since its text may hold newlines or not be JSON. */
    private static final class WrappedValues {

        private static final JsonMapper MAPPER = JsonMapper.builder()
                .enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS)
                .build();

        static JsonNode toTree(JsonNode wrapper) {
            return MAPPER.readTree(MAPPER.writeValueAsBytes(wrapper));
        }
    }
}
