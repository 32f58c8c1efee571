package dev.sluice.transport.internal.io;

import dev.sluice.transport.JsonRpcException;
import dev.sluice.transport.MalformedLineException;
import dev.sluice.transport.internal.codec.Envelopes;
import dev.sluice.transport.internal.codec.IdScanner;
import dev.sluice.transport.internal.codec.LineDecoder;
import dev.sluice.transport.internal.codec.LineSplitter;
import dev.sluice.transport.internal.lifecycle.Lifecycle;
import dev.sluice.transport.internal.lifecycle.Options;
import dev.sluice.transport.internal.lifecycle.Warnings;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import reactor.core.publisher.Flux;
import tools.jackson.databind.JsonNode;

/** A server's reading: a line that is not one JSON object is answered with an error, and one that is too long closes. */
final class StrictParser implements LineParser {

    private final Lifecycle lifecycle;
    private final int maxLineBytes;
    private final Warnings warnings;

    StrictParser(Lifecycle lifecycle, Options options) {
        this.lifecycle = lifecycle;
        this.maxLineBytes = options.maxLineBytes();
        this.warnings = new Warnings(options.logger());
    }

    @Override
    public Flux<ByteBuffer> split(Flux<ByteBuffer> chunks) {
        return LineSplitter.lines(chunks, maxLineBytes, null);
    }

    @Override
    public @Nullable JsonNode parse(ByteBuffer line) {
        try {
            return LineDecoder.decode(line);
        } catch (MalformedLineException junk) {
            lifecycle.report(junk);
            warnings.warn("Answered with error " + junk.code() + ". " + junk.getMessage());
            lifecycle.send(answer(line, junk)).onErrorComplete().subscribe();
            return null;
        }
    }

    @Override
    public void finish() {
        warnings.summarise();
    }

    /** JSON-RPC answers a malformed line with no id. A line that was only too large may be a request that is owed one. */
    private static JsonNode answer(ByteBuffer line, MalformedLineException junk) {
        if (junk.code() != JsonRpcException.INTERNAL_ERROR) {
            String title = junk.code() == JsonRpcException.PARSE_ERROR ? "Parse error. " : "Invalid request. ";
            return Envelopes.error(null, junk.code(), title + junk.getMessage(), null);
        }
        JsonNode id = IdScanner.scanLine(line).stream()
                .filter(found -> found.alone() && !found.isResponse())
                .map(IdScanner.Found::id)
                .findFirst()
                .orElse(null);
        return Envelopes.error(id, junk.code(), "Internal error. " + junk.getMessage(), null);
    }
}
