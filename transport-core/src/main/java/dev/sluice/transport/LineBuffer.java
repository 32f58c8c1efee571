package dev.sluice.transport;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;

/** The bytes of an outbound line, and how a JSON string is written in them. */
final class LineBuffer {

    /** Room for a small message, and after a long string for the rest of its message. */
    private static final int SPARE_BYTES = 256;

    /** From this length it pays to let the JDK encode a string, and to look for escapes eight bytes at a step. */
    private static final int LONG_STRING_CHARS = 48;

    private static final HexFormat HEX = HexFormat.of().withUpperCase();

    private byte[] bytes = new byte[SPARE_BYTES];
    private int size;

    void add(int b) {
        reserve(1);
        bytes[size++] = (byte) b;
    }

    void addAscii(String text) {
        reserve(text.length());
        for (int at = 0; at < text.length(); at++) {
            bytes[size + at] = (byte) text.charAt(at);
        }
        size += text.length();
    }

    void addString(String text) {
        add('"');
        if (text.length() < LONG_STRING_CHARS || !addInRuns(text)) {
            addCharByChar(text);
        }
        add('"');
    }

    /** Ends the line, and gives its array away without a copy. */
    ByteBuffer end() {
        add('\n');
        return ByteBuffer.wrap(bytes, 0, size);
    }

    private void addCharByChar(String text) {
        for (int at = 0; at < text.length(); ) {
            reserve(text.length() - at);
            byte[] into = bytes;
            int offset = size - at;
            for (; at < text.length() && isPlain(text.charAt(at)); at++) {
                into[offset + at] = (byte) text.charAt(at);
            }
            size = offset + at;
            if (at < text.length()) {
                int codePoint = text.codePointAt(at);
                addCodePoint(codePoint);
                at += Character.charCount(codePoint);
            }
        }
    }

    /** Copies the runs between escapes whole. Returns false, having added nothing, unless each char is one byte. */
    private boolean addInRuns(String text) {
        byte[] encoded = text.getBytes(StandardCharsets.UTF_8);
        if (encoded.length != text.length()) {
            return false;
        }
        ByteBuffer view = ByteBuffer.wrap(encoded);
        for (int at = 0; at < encoded.length; ) {
            // The JDK writes half a surrogate pair as '?', so those are looked up in the text too.
            int end = Bytes.findEscapeOr('?', view, at);
            reserve(encoded.length - at);
            System.arraycopy(encoded, at, bytes, size, end - at);
            size += end - at;
            if (end < encoded.length) {
                addCodePoint(text.charAt(end));
            }
            at = end + 1;
        }
        return true;
    }

    private static boolean isPlain(int c) {
        return c >= ' ' && c < 0x80 && c != '"' && c != '\\';
    }

    private void addCodePoint(int c) {
        switch (c) {
            case '"' -> addAscii("\\\"");
            case '\\' -> addAscii("\\\\");
            case '\n' -> addAscii("\\n");
            case '\r' -> addAscii("\\r");
            case '\t' -> addAscii("\\t");
            // JSON lets these stand in a string, but some line readers split on them.
            case 0x85, 0x2028, 0x2029 -> addEscaped(c);
            default -> {
                if (c < ' ' || (c >= Character.MIN_SURROGATE && c <= Character.MAX_SURROGATE)) {
                    addEscaped(c);
                } else {
                    addUtf8(c);
                }
            }
        }
    }

    private void addEscaped(int c) {
        addAscii("\\u");
        addAscii(HEX.toHexDigits((char) c));
    }

    private void addUtf8(int c) {
        int following = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
        add(following == 0 ? c : (0xFF80 >> following) | (c >> (6 * following)));
        while (following-- > 0) {
            add(0x80 | ((c >> (6 * following)) & 0x3F));
        }
    }

    private void reserve(int count) {
        if (count > bytes.length - size) {
            int needed = Math.addExact(size + SPARE_BYTES, count);
            bytes = Arrays.copyOf(bytes, Math.max(needed, bytes.length + bytes.length / 2));
        }
    }
}
