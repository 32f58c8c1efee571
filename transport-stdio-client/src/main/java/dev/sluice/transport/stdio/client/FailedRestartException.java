package dev.sluice.transport.stdio.client;

import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.Text;

/** The cause of an exit that stands for a child which never came to serve: its launch or its handshake failed. */
final class FailedRestartException extends TransportException {

    private static final long serialVersionUID = 1L;

    FailedRestartException(Throwable cause) {
        super(Text.describe(cause), cause);
    }
}
