package dev.sluice.transport;

/** One send was refused because too much is waiting to be written. The transport stays open. */
public final class SendQueueFullException extends TransportException {

    private static final long serialVersionUID = 1L;

    /**
     * Creates the failure.
     *
     * @param maxPendingBytes the limit on waiting lines
     */
    public SendQueueFullException(long maxPendingBytes) {
        super("The other side is not reading fast enough: this message would take the waiting lines past "
                + maxPendingBytes + " bytes. Wait for earlier sends, or raise maxPendingBytes");
    }
}
