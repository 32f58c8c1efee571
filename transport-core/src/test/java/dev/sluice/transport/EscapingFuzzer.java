package dev.sluice.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.internal.text.SafeText;
import java.nio.ByteBuffer;
import java.util.List;

/** Outside text, as bytes, as UTF-8 and as raw UTF-16 units, comes out short and printable. */
public final class EscapingFuzzer {

    private EscapingFuzzer() {}

    public static void fuzzerTestOneInput(byte[] data) {
        int max = data.length == 0 ? 0 : Byte.toUnsignedInt(data[0]);
        ByteBuffer bytes = ByteBuffer.wrap(data);

        String ascii = SafeText.escape(bytes, max);
        assertThat(ascii).matches("[ -~]*").hasSizeLessThanOrEqualTo(max);
        assertThat(bytes.position()).isZero();
        for (String text : List.of(new String(data, UTF_8), bytes.asCharBuffer().toString())) {
            assertPrintable(SafeText.escape(text, max), max + "...".length());
            assertPrintable(JsonLines.quote(text), 205);
            if (text.length() <= max && text.matches("[ -~]*")) {
                assertThat(SafeText.escape(text, max)).isEqualTo(text);
            }
        }
    }

    static void assertPrintable(String text, int maxLength) {
        assertThat(text).hasSizeLessThanOrEqualTo(maxLength).matches("[^\\p{Cc}\\p{Cf}\\p{Cs}\\p{Zl}\\p{Zp}]*");
    }
}
