package dev.sluice.transport;

/** {@link Transport#start()} was subscribed a second time. */
public final class TransportAlreadyStartedException extends TransportException {

    private static final long serialVersionUID = 1L;

    /** Creates the failure. */
    public TransportAlreadyStartedException() {
        super("The transport has already been started: a transport is used once");
    }
}
