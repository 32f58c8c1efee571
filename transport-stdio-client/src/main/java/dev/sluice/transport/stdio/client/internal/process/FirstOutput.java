package dev.sluice.transport.stdio.client.internal.process;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;

/** Runs an action when a stream's first bytes arrive. By then a wrapper has launched the real server. */
final class FirstOutput extends FilterInputStream {

    private final Runnable action;
    private boolean seen;

    FirstOutput(InputStream in, Runnable action) {
        super(in);
        this.action = action;
    }

    @Override
    public int read(byte[] bytes, int offset, int length) throws IOException {
        int count = super.read(bytes, offset, length);
        if (count > 0 && !seen) {
            seen = true;
            action.run();
        }
        return count;
    }
}
