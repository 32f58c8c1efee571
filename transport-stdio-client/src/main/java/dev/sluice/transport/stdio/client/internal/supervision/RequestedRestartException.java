package dev.sluice.transport.stdio.client.internal.supervision;

import dev.sluice.transport.TransportException;

/** The cause of an exit that stands for a restart on request. */
public final class RequestedRestartException extends TransportException {

    private static final long serialVersionUID = 1L;

    RequestedRestartException() {
        super("A restart was requested");
    }
}
