package dev.sluice.transport.internal.codec;

import dev.sluice.transport.MalformedLineException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/** Mends the two faults in a server's line that leave no doubt about its message. */
public final class LineRepair {

    /** The forms of ECMA-48: a control sequence, a string such as a window title, and a short escape. */
    private static final Pattern ESCAPES = Pattern.compile(
            "(?:\\x1B(?:\\[[0-?]*+[ -/]*+[@-~]|[]PX^_][^\\x07\\x1B]*+(?:\\x07|\\x1B\\\\)|[ -/]*+[0-~])|[ \\t\\r])++");

    /** A message, and what was wrong with its line. */
    public record Repaired(JsonNode message, String fault) {}

    private LineRepair() {}

    /** Returns null if the line has neither fault, or has another as well. */
    public static @Nullable Repaired repair(ByteBuffer line) {
        boolean badText = !LineDecoder.isUtf8(Bytes.view(line));
        if (!badText && !startsWithEscape(line)) {
            return null;
        }
        String text = StandardCharsets.UTF_8.decode(line.duplicate()).toString();
        Matcher escapes = ESCAPES.matcher(text);
        try {
            return new Repaired(
                    LineDecoder.decode(
                            StandardCharsets.UTF_8.encode(escapes.lookingAt() ? text.substring(escapes.end()) : text)),
                    badText
                            ? "A message is not UTF-8, so its bad bytes were replaced with U+FFFD. Make the server write UTF-8"
                            : "Terminal escape sequences before a message were removed");
        } catch (MalformedLineException stillMalformed) {
            return null;
        }
    }

    private static boolean startsWithEscape(ByteBuffer line) {
        int at = line.position();
        while (at < line.limit() && (line.get(at) == ' ' || line.get(at) == '\t' || line.get(at) == '\r')) {
            at++;
        }
        return at < line.limit() && line.get(at) == 0x1B;
    }
}
