package dev.sluice.transport.stdio.client.internal.process;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;

/** A child's stdout or stderr. It tells when bytes arrive, and apart from that when the first do. */
final class WatchedOutput extends FilterInputStream {

    private final Runnable onFirst;
    private final Runnable onEach;
    private boolean seen;

    WatchedOutput(InputStream in, Runnable onFirst, Runnable onEach) {
        super(in);
        this.onFirst = onFirst;
        this.onEach = onEach;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        int count = super.read(bytes, offset, length);
        if (count > 0) {
            onEach.run();
            if (!seen) {
                seen = true;
                onFirst.run();
            }
        }
        return count;
    }
}
