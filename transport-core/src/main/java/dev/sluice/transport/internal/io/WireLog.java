package dev.sluice.transport.internal.io;

import dev.sluice.transport.MalformedLineException;
import dev.sluice.transport.internal.codec.Envelopes;
import dev.sluice.transport.internal.codec.LineDecoder;
import dev.sluice.transport.internal.concurrent.Outcomes;
import dev.sluice.transport.internal.text.SafeText;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import tools.jackson.databind.JsonNode;

/**
 * Logs each line that a transport reads or writes, on the logger {@code dev.sluice.wire}. DEBUG gives the message's
 * shape, id, method and size. TRACE adds its content, which may hold secrets.
 */
final class WireLog {

    private static final Logger LOG = LoggerFactory.getLogger("dev.sluice.wire");
    private static final int MAX_CONTENT_CHARS = 16 * 1024;

    private final String transport;

    WireLog(String transport) {
        this.transport = transport;
    }

    /** The message is null for a line that was skipped, and the line is empty if it was too long to keep. */
    void read(ByteBuffer line, @Nullable JsonNode message) {
        if (LOG.isDebugEnabled() && line.hasRemaining()) {
            Outcomes.contain(() -> log("<-", message == null ? "skipped line" : Envelopes.describe(message), line));
        }
    }

    /** The line has its newline, which is not counted. */
    void writing(ByteBuffer line) {
        if (LOG.isDebugEnabled()) {
            Outcomes.contain(() -> log("->", describe(line), line.duplicate().limit(line.limit() - 1)));
        }
    }

    /** Describes a line that Sluice has encoded. Its tree is not kept while it waits, so it is parsed again. */
    static String describe(ByteBuffer line) {
        try {
            return Envelopes.describe(LineDecoder.decode(line));
        } catch (MalformedLineException pastTheDecodersLimits) {
            return "a message of " + line.remaining() + " bytes";
        }
    }

    private void log(String direction, String shape, ByteBuffer line) {
        if (LOG.isTraceEnabled()) {
            // No character takes more than four bytes, so this much is enough to reach the cut.
            ByteBuffer start = line.slice(line.position(), Math.min(line.remaining(), 4 * MAX_CONTENT_CHARS + 4));
            String content =
                    SafeText.escape(StandardCharsets.UTF_8.decode(start).toString(), MAX_CONTENT_CHARS);
            LOG.trace("{} {} {}, {} bytes: {}", transport, direction, shape, line.remaining(), content);
        } else {
            LOG.debug("{} {} {}, {} bytes", transport, direction, shape, line.remaining());
        }
    }
}
