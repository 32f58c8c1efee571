package dev.sluice.transport;

import dev.sluice.transport.internal.text.SafeText;
import org.jspecify.annotations.Nullable;

/** A start, a send or a call came too late for a transport that is closing or closed. */
@SuppressWarnings("exports") // Users need no JSpecify on their module path.
public final class TransportAlreadyClosedException extends TransportException {

    private static final long serialVersionUID = 1L;

    /**
     * Creates the failure.
     *
     * @param cause the fault that closed the transport, or the stream's error for a write that raced the close
     */
    public TransportAlreadyClosedException(@Nullable Throwable cause) {
        super(
                cause == null ? "The transport is closed" : "The transport is closed: " + SafeText.describe(cause),
                cause);
    }
}
