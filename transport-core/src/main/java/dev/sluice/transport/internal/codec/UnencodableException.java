package dev.sluice.transport.internal.codec;

import dev.sluice.transport.TransportException;
import org.jspecify.annotations.Nullable;

/** A message cannot be written as a line. Users see a {@link TransportException}; a peer answers with an error. */
public final class UnencodableException extends TransportException {

    private static final long serialVersionUID = 1L;

    public UnencodableException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
