package dev.sluice.transport;

import org.jspecify.annotations.Nullable;

/** A message cannot be written as a line. Users see a {@link TransportException}; a peer answers with an error. */
final class UnencodableException extends TransportException {

    private static final long serialVersionUID = 1L;

    UnencodableException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
