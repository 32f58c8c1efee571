package dev.sluice.transport;

/** A send came before {@link Transport#start()}. */
public final class TransportNotStartedException extends TransportException {

    private static final long serialVersionUID = 1L;

    /** Creates the failure. */
    public TransportNotStartedException() {
        super("The transport has not been started: subscribe to start() before sending");
    }
}
