package dev.sluice.transport.stdio.client.internal.supervision;

import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.text.SafeText;

/** The cause of an exit that stands for a child which never came to serve: its launch or its handshake failed. */
public final class FailedRestartException extends TransportException {

    private static final long serialVersionUID = 1L;

    FailedRestartException(Throwable cause) {
        super(SafeText.describe(cause), cause);
    }
}
