package dev.sluice.transport.internal.text;

import dev.sluice.transport.TransportException;
import java.nio.ByteBuffer;
import java.util.HexFormat;

/** Keeps text from outside from forging log lines, steering a terminal or flooding a message. */
public final class SafeText {

    private static final HexFormat HEX = HexFormat.of().withUpperCase();
    private static final int QUOTED_CHARS = 200;

    private SafeText() {}

    /** The start of the text, escaped, in double quotes. */
    public static String quote(String text) {
        return '"' + escape(text, QUOTED_CHARS) + '"';
    }

    /** Escapes what does not print. The result has at most {@code max} characters, and then "..." if it was cut. */
    public static String escape(String text, int max) {
        StringBuilder safe = new StringBuilder();
        int at = 0;
        while (at < text.length()) {
            int codePoint = text.codePointAt(at);
            int before = safe.length();
            for (char unit : Character.toChars(codePoint)) {
                safe.append(prints(codePoint) ? String.valueOf(unit) : "\\u" + HEX.toHexDigits(unit));
            }
            if (safe.length() > max) {
                return safe.substring(0, before) + "...";
            }
            at += Character.charCount(codePoint);
        }
        return safe.toString();
    }

    /** Writes bytes outside printable ASCII as {@code \xNN}, and stops at {@code max} characters. */
    public static String escape(ByteBuffer bytes, int max) {
        StringBuilder safe = new StringBuilder();
        for (int at = bytes.position(); at < bytes.limit(); at++) {
            byte b = bytes.get(at);
            boolean prints = b >= ' ' && b <= '~';
            if (safe.length() > max - (prints ? 1 : 4)) {
                break;
            }
            if (prints) {
                safe.append((char) b);
            } else {
                HEX.toHexDigits(safe.append("\\x"), b);
            }
        }
        return safe.toString();
    }

    /** A failure's message for use in another one. Sluice's own are safe already. */
    public static String describe(Throwable failure) {
        String message = failure.getMessage();
        if (failure instanceof TransportException && message != null) {
            return message;
        }
        return escape(failure.toString(), QUOTED_CHARS);
    }

    private static boolean prints(int codePoint) {
        return switch (Character.getType(codePoint)) {
            case Character.CONTROL,
                    Character.FORMAT,
                    Character.SURROGATE,
                    Character.LINE_SEPARATOR,
                    Character.PARAGRAPH_SEPARATOR -> false;
            default -> true;
        };
    }
}
