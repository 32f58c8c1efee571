package dev.sluice.transport.internal.codec;

import dev.sluice.transport.JsonRpcException;
import dev.sluice.transport.MalformedLineException;
import dev.sluice.transport.internal.text.SafeText;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CoderResult;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.TokenStreamFactory;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.util.JsonRecyclerPools;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.DecimalNode;
import tools.jackson.databind.node.JsonNodeFactory;
import tools.jackson.databind.node.ObjectNode;

/** Turns a line into a tree with Jackson's parser alone: an {@code ObjectMapper} would double a server's start-up. */
public final class LineDecoder {

    static final int MAX_DEPTH = 500;

    private static final JsonNodeFactory NODES = JsonNodeFactory.instance;
    private static final int LONG_LINE_BYTES = 16 * 1024;
    private static final int LONG_NAME_CHARS = 64;
    private static final int MAX_REMEMBERED_CHARS = 256 * 1024;
    private static final AtomicLong REMEMBERED_CHARS = new AtomicLong();

    private static volatile JsonFactory parsers = newFactory();

    private LineDecoder() {}

    public static JsonNode decode(ByteBuffer input) {
        ByteBuffer line = Bytes.view(
                input.hasArray()
                        ? input
                        : ByteBuffer.allocate(input.remaining())
                                .put(input.duplicate())
                                .flip());
        if (!isUtf8(line)) {
            throw malformed(JsonRpcException.PARSE_ERROR, "is not UTF-8", line);
        }
        JsonNode value = parse(line.position(Bytes.skipByteOrderMark(line, 0, line.limit())));
        if (!value.isObject()) {
            String problem = value.isArray() ? "is a batch, which Sluice does not support" : "is not a JSON object";
            throw malformed(JsonRpcException.INVALID_REQUEST, problem, line);
        }
        return value;
    }

    /** Jackson lets overlong forms and encoded surrogates through. */
    static boolean isUtf8(ByteBuffer line) {
        int start = Bytes.findNonAscii(line, 0);
        if (start == line.limit()) {
            return true;
        }
        ByteBuffer rest = line.duplicate().position(start);
        CharsetDecoder decoder = StandardCharsets.UTF_8.newDecoder();
        CharBuffer discarded = CharBuffer.allocate(Math.min(rest.remaining(), 1024));
        CoderResult result;
        do {
            result = decoder.decode(rest, discarded.clear(), true);
        } while (result.isOverflow());
        return !result.isError();
    }

    private static JsonNode parse(ByteBuffer line) {
        try (JsonParser parser = parsers.createParser(
                ObjectReadContext.empty(), line.array(), line.arrayOffset() + line.position(), line.remaining())) {
            JsonNode value = read(parser, parser.nextToken(), line);
            if (parser.nextToken() != null) {
                throw malformed(JsonRpcException.PARSE_ERROR, "has text after its JSON value", line);
            }
            return value;
        } catch (JacksonException e) {
            // Jackson's exception quotes the input unescaped, so it is not kept as the cause.
            throw notJson(e.getOriginalMessage(), line);
        } catch (IllegalArgumentException e) {
            // Includes the NumberFormatException for an exponent that BigDecimal cannot hold.
            throw notJson(e.getMessage(), line);
        } catch (OutOfMemoryError e) {
            // The half-built tree is garbage by now, so the fault is this line's alone.
            throw malformed(
                    JsonRpcException.INTERNAL_ERROR, "is too large for the heap once it is parsed (raise -Xmx)", line);
        }
    }

    private static JsonNode read(JsonParser parser, @Nullable JsonToken token, ByteBuffer line) {
        if (token == null) {
            throw new IllegalArgumentException("it holds no value");
        }
        return switch (token) {
            case START_OBJECT -> readObject(parser, line);
            case START_ARRAY -> readArray(parser, line);
            case VALUE_STRING -> NODES.stringNode(readString(parser, line));
            case VALUE_NUMBER_INT -> readInteger(parser);
            case VALUE_NUMBER_FLOAT -> readFraction(parser);
            case VALUE_TRUE -> NODES.booleanNode(true);
            case VALUE_FALSE -> NODES.booleanNode(false);
            case VALUE_NULL -> NODES.nullNode();
            default -> throw new IllegalArgumentException("unexpected " + token);
        };
    }

    private static JsonNode readObject(JsonParser parser, ByteBuffer line) {
        ObjectNode object = NODES.objectNode();
        for (String name = parser.nextName(); name != null; name = parser.nextName()) {
            if (name.length() > LONG_NAME_CHARS) {
                noteLongName(name);
            }
            object.set(name, read(parser, parser.nextToken(), line));
        }
        return object;
    }

    private static JsonNode readArray(JsonParser parser, ByteBuffer line) {
        ArrayNode array = NODES.arrayNode();
        for (JsonToken token = parser.nextToken(); token != JsonToken.END_ARRAY; token = parser.nextToken()) {
            array.add(read(parser, token, line));
        }
        return array;
    }

    /** Jackson copies a long string three times. One with no escape, such as an image in Base64, needs one copy. */
    private static String readString(JsonParser parser, ByteBuffer line) {
        if (line.remaining() >= LONG_LINE_BYTES) {
            int start = line.position() + (int) parser.currentTokenLocation().getByteOffset() + 1;
            int plainEnd = Bytes.findNotPlainOr('"', line, start);
            int end = Bytes.findEscape(line, plainEnd);
            if (end - start >= LONG_LINE_BYTES && end < line.limit() && line.get(end) == '"') {
                // Latin-1 reads ASCII alike, and is a plain copy.
                Charset charset = plainEnd == end ? StandardCharsets.ISO_8859_1 : StandardCharsets.UTF_8;
                return new String(line.array(), line.arrayOffset() + start, end - start, charset);
            }
        }
        return parser.getString();
    }

    private static JsonNode readInteger(JsonParser parser) {
        return switch (parser.getNumberType()) {
            case INT -> NODES.numberNode(parser.getIntValue());
            case LONG -> NODES.numberNode(parser.getLongValue());
            default -> NODES.numberNode(parser.getBigIntegerValue());
        };
    }

    private static JsonNode readFraction(JsonParser parser) {
        BigDecimal value = parser.getDecimalValue();
        boolean negativeZero = value.signum() == 0 && parser.getString().startsWith("-");
        return negativeZero ? NODES.numberNode(-0.0) : DecimalNode.valueOf(value);
    }

    /** A factory remembers thousands of property names whatever their length, so it is replaced once it holds many long ones. */
    private static void noteLongName(String name) {
        if (REMEMBERED_CHARS.addAndGet(name.length()) > MAX_REMEMBERED_CHARS) {
            REMEMBERED_CHARS.set(0);
            parsers = newFactory();
        }
    }

    private static JsonFactory newFactory() {
        return JsonFactory.builder()
                // With detection on, zero bytes make Jackson read a line as UTF-16.
                .disable(TokenStreamFactory.Feature.CHARSET_DETECTION)
                .recyclerPool(JsonRecyclerPools.threadLocalPool())
                // The line limit bounds strings and names. Jackson's cap on digits stays: their cost is not linear.
                .streamReadConstraints(StreamReadConstraints.builder()
                        .maxNestingDepth(MAX_DEPTH)
                        .maxStringLength(Integer.MAX_VALUE)
                        .maxNameLength(Integer.MAX_VALUE)
                        .build())
                .build();
    }

    private static MalformedLineException notJson(@Nullable String reason, ByteBuffer line) {
        return malformed(JsonRpcException.PARSE_ERROR, "is not JSON (" + SafeText.escape("" + reason, 120) + ")", line);
    }

    private static MalformedLineException malformed(int code, String problem, ByteBuffer line) {
        return new MalformedLineException(code, "An inbound line " + problem + ": " + SafeText.escape(line, 120));
    }
}
