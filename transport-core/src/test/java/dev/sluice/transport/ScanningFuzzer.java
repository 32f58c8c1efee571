package dev.sluice.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.sluice.transport.internal.codec.IdScanner;
import dev.sluice.transport.internal.codec.LineRepair;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import tools.jackson.databind.JsonNode;

/**
 * For any line: the scan for ids finds the same in pieces as whole, and agrees with the parser wherever that can read
 * the line. A repair makes no message out of a line that has other text before it.
 */
public final class ScanningFuzzer {
    private ScanningFuzzer() {}

    public static void fuzzerTestOneInput(byte[] data) {
        if (data.length < 2) {
            return;
        }
        int chunkBytes = Byte.toUnsignedInt(data[0]) + 1;
        byte[] bytes = Arrays.copyOfRange(data, 1, data.length);
        check(bytes, chunkBytes);
        // Chance would seldom spell a whole reply, so the bytes are also tried as its result and as its id.
        String text = new String(bytes, UTF_8);
        check(("{\"result\":" + text + ",\"jsonrpc\":\"2.0\",\"id\":7}").getBytes(UTF_8), chunkBytes);
        check(("{\"jsonrpc\":\"2.0\",\"id\":" + text + ",\"result\":{}}").getBytes(UTF_8), chunkBytes);
        assertThat(LineRepair.repair(UTF_8.encode("\033[0m\u00E9" + text))).isNull();
    }

    private static void check(byte[] line, int chunkBytes) {
        if (new String(line, UTF_8).indexOf('\n') >= 0) {
            return;
        }
        IdScanner inPieces = new IdScanner();
        for (int at = 0; at < line.length; at += chunkBytes) {
            inPieces.scan(ByteBuffer.wrap(line, at, Math.min(chunkBytes, line.length - at)));
        }
        List<IdScanner.Found> found = IdScanner.scanLine(ByteBuffer.wrap(line));
        assertThat(inPieces.finish()).isEqualTo(found);

        JsonNode message;
        try {
            message = JsonLines.decode(ByteBuffer.wrap(line));
        } catch (MalformedLineException junk) {
            LineRepair.Repaired repaired = LineRepair.repair(ByteBuffer.wrap(line));
            assertThat(repaired == null || repaired.message().isObject()).isTrue();
            return;
        }
        assertThat(found).hasSizeLessThan(2);
        if (new String(line, UTF_8).split("\"id\"", -1).length == 2
                && message.has("result")
                && message.has("jsonrpc")) {
            Object key = JsonRpc.key(message.get("id"));
            assertThat(found).map(one -> JsonRpc.key(one.id())).isEqualTo(key == null ? List.of() : List.of(key));
        }
    }
}
