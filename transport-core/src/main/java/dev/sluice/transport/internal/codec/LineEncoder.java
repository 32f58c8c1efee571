package dev.sluice.transport.internal.codec;

import dev.sluice.transport.internal.text.SafeText;
import java.nio.ByteBuffer;
import java.util.Base64;
import java.util.Map;
import tools.jackson.databind.DeserializationFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.NumericNode;

/**
 * Turns a tree into a line. Jackson's generator is not used: it leaves three line breaks unescaped, and setting one up
 * costs more than writing a small message. Only a node that wraps a Java object starts a mapper.
 */
public final class LineEncoder {

    private final LineBuffer line = new LineBuffer();

    private LineEncoder() {}

    public static ByteBuffer encode(JsonNode envelope) {
        if (!envelope.isObject()) {
            throw new UnencodableException(
                    "A message must be a JSON object, and this is " + envelope.getNodeType(), null);
        }
        LineEncoder encoder = new LineEncoder();
        try {
            encoder.write(envelope, 0);
            return encoder.line.end();
        } catch (RuntimeException | Error e) {
            // An Error here, from a getter or from a full heap, concerns this message alone.
            throw new UnencodableException("A message cannot be written as JSON: " + SafeText.describe(e), e);
        }
    }

    private void write(JsonNode node, int depth) {
        switch (node.getNodeType()) {
            case OBJECT -> writeObject(node, deeper(depth));
            case ARRAY -> writeArray(node, deeper(depth));
            case STRING -> line.addString(node.stringValue());
            case NUMBER -> writeNumber(node);
            case BOOLEAN -> line.addAscii(node.booleanValue() ? "true" : "false");
            case BINARY -> line.addString(Base64.getEncoder().encodeToString(node.binaryValue()));
            case NULL, MISSING -> line.addAscii("null");
            case POJO -> write(WrappedValues.toTree(node), depth);
        }
    }

    private void writeObject(JsonNode object, int depth) {
        line.add('{');
        boolean first = true;
        for (Map.Entry<String, JsonNode> property : object.properties()) {
            if (!first) {
                line.add(',');
            }
            first = false;
            line.addString(property.getKey());
            line.add(':');
            write(property.getValue(), depth);
        }
        line.add('}');
    }

    private void writeArray(JsonNode array, int depth) {
        line.add('[');
        for (int index = 0; index < array.size(); index++) {
            if (index > 0) {
                line.add(',');
            }
            write(array.get(index), depth);
        }
        line.add(']');
    }

    /** JSON has no NaN or infinity. They become strings, as Jackson writes them. */
    private void writeNumber(JsonNode number) {
        String text = number.numberValue().toString();
        if (number instanceof NumericNode numeric && numeric.isNaN()) {
            line.addString(text);
        } else {
            line.addAscii(text);
        }
    }

    private static int deeper(int depth) {
        if (depth == LineDecoder.MAX_DEPTH) {
            throw new IllegalArgumentException("it is nested past " + LineDecoder.MAX_DEPTH + " levels");
        }
        return depth + 1;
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
