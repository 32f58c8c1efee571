package dev.sluice.transport;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.internal.Envelopes;
import dev.sluice.transport.internal.Text;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import reactor.core.publisher.Flux;
import tools.jackson.databind.JsonNode;

/** What must hold for any bytes. Jazzer calls these with inputs that it evolves, and a property test with random ones. */
public final class FuzzTargets {

    private FuzzTargets() {}

    /** The splitter against a plain byte-by-byte reading of the rules, and each line through the decoder and back. */
    public static final class Lines {

        private Lines() {}

        public static void fuzzerTestOneInput(byte[] data) {
            if (data.length < 2) {
                return;
            }
            int limit = data[0] < 0 ? 10_000 : data[0] + 1;
            int chunkBytes = Byte.toUnsignedInt(data[1]) + 1;
            byte[] input = Arrays.copyOfRange(data, 2, data.length);
            List<String> seen = new ArrayList<>();
            List<ByteBuffer> lines = new ArrayList<>();

            Flux.range(0, (input.length + chunkBytes - 1) / chunkBytes)
                    .map(n ->
                            ByteBuffer.wrap(input, n * chunkBytes, Math.min(chunkBytes, input.length - n * chunkBytes)))
                    .transform(JsonLines.split(limit))
                    .doOnNext(lines::add)
                    .map(line -> ISO_8859_1.decode(line.duplicate()).toString())
                    .onErrorReturn(LineTooLongException.class, "\ntoo long")
                    .doOnNext(seen::add)
                    .blockLast();

            assertThat(seen).isEqualTo(expectedLines(new String(input, ISO_8859_1), limit));
            lines.forEach(Lines::decodesOrIsRefused);
        }

        private static List<String> expectedLines(String input, int limit) {
            List<String> lines = new ArrayList<>();
            for (String raw : input.split("\n", -1)) {
                if (raw.length() >= limit) {
                    lines.add("\ntoo long");
                    break;
                }
                String line = raw.startsWith("\u00EF\u00BB\u00BF") ? raw.substring(3) : raw;
                if (!line.chars().allMatch(c -> c == ' ' || c == '\t' || c == '\r')) {
                    lines.add(line.endsWith("\r") ? line.substring(0, line.length() - 1) : line);
                }
            }
            return lines;
        }

        private static void decodesOrIsRefused(ByteBuffer line) {
            JsonNode message;
            try {
                message = JsonLines.decode(line);
            } catch (MalformedLineException refusal) {
                assertPrintable(refusal.getMessage(), 400);
                return;
            }
            assertPrintable(Envelopes.describe(message), 500);
            Envelopes.key(message.get("id"));
            ByteBuffer encoded = JsonLines.encode(message);
            String text = UTF_8.decode(encoded.duplicate()).toString();
            assertThat(text).endsWith("\n");
            assertThat(text.substring(0, text.length() - 1)).doesNotContain("\n", "\r", "\u0085", "\u2028", "\u2029");
            assertThat(JsonLines.decode(encoded).equals(Lines::compareValues, message))
                    .as(text)
                    .isTrue();
        }

        /** A number keeps its value, though 1.0e1 may come back as 10. */
        private static int compareValues(JsonNode a, JsonNode b) {
            return a.isNumber() && b.isNumber() ? a.decimalValue().compareTo(b.decimalValue()) : a.equals(b) ? 0 : 1;
        }
    }

    /** Outside text, as bytes, as UTF-8 and as raw UTF-16 units, comes out short and printable. */
    public static final class Escaping {

        private Escaping() {}

        public static void fuzzerTestOneInput(byte[] data) {
            int max = data.length == 0 ? 0 : Byte.toUnsignedInt(data[0]);
            ByteBuffer bytes = ByteBuffer.wrap(data);

            String ascii = Text.escape(bytes, max);
            assertThat(ascii).matches("[ -~]*").hasSizeLessThanOrEqualTo(max);
            assertThat(bytes.position()).isZero();
            for (String text :
                    List.of(new String(data, UTF_8), bytes.asCharBuffer().toString())) {
                assertPrintable(Text.escape(text, max), max + "...".length());
                assertPrintable(JsonLines.quote(text), 205);
                if (text.length() <= max && text.matches("[ -~]*")) {
                    assertThat(Text.escape(text, max)).isEqualTo(text);
                }
            }
        }
    }

    private static void assertPrintable(String text, int maxLength) {
        assertThat(text).hasSizeLessThanOrEqualTo(maxLength).matches("[^\\p{Cc}\\p{Cf}\\p{Cs}\\p{Zl}\\p{Zp}]*");
    }
}
