package dev.sluice.transport.stdio.client.internal.process;

import dev.sluice.transport.TransportException;
import dev.sluice.transport.internal.text.SafeText;

/** The cause of an exit before the child's first message, with a hint at what the child may have lacked. */
public final class FailedStartException extends TransportException {

    private static final long serialVersionUID = 1L;

    private final String hint;

    FailedStartException(TransportException fault, String hint) {
        super(SafeText.describe(fault), fault);
        this.hint = hint;
    }

    public String hint() {
        return hint;
    }
}
