package dev.sluice.transport.stdio.server;

import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;

/** Turns the flag with which a {@code PrintStream} hides a failed write back into an exception. */
final class CheckedPrintStream extends FilterOutputStream {

    private final PrintStream target;

    private CheckedPrintStream(PrintStream target) {
        super(target);
        this.target = target;
    }

    static OutputStream wrapIfNeeded(OutputStream out) {
        return out instanceof PrintStream printer ? new CheckedPrintStream(printer) : out;
    }

    @Override
    public void write(byte[] bytes, int offset, int length) {
        target.write(bytes, offset, length);
    }

    @Override
    public void flush() throws IOException {
        if (target.checkError()) {
            throw new IOException("The PrintStream given as stdout reports an error");
        }
    }
}
