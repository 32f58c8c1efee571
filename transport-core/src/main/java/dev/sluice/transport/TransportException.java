package dev.sluice.transport;

import org.jspecify.annotations.Nullable;

/** A failure of a {@link Transport}. Text from the other side is escaped and cut before it enters the message. */
@SuppressWarnings("exports") // Users need no JSpecify on their module path.
public class TransportException extends RuntimeException {

    private static final long serialVersionUID = 1L;

    /**
     * Creates a failure with no underlying cause.
     *
     * @param message what happened
     */
    public TransportException(String message) {
        super(message);
    }

    /**
     * Creates a failure.
     *
     * @param message what happened
     * @param cause the underlying failure, if any
     */
    public TransportException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
