package dev.sluice.transport;

/** An inbound line reached the limit before its newline. This ends the reading, unless a client skips such lines. */
public final class LineTooLongException extends TransportException {

    private static final long serialVersionUID = 1L;

    /**
     * Creates the failure.
     *
     * @param maxLineBytes the limit that was reached
     */
    public LineTooLongException(int maxLineBytes) {
        super("An inbound line reached the limit of " + maxLineBytes + " bytes. Raise maxLineBytes to accept it");
    }
}
