package dev.sluice.transport;

/** An inbound line was not one JSON object. A transport reports it to {@link Transport#errors()} and reads on. */
public final class MalformedLineException extends TransportException {

    private static final long serialVersionUID = 1L;

    /** The JSON-RPC error code. */
    private final int code;

    /**
     * Creates the failure.
     *
     * @param code the JSON-RPC error code with which a server answers the line
     * @param message what is wrong with the line
     */
    public MalformedLineException(int code, String message) {
        super(message);
        this.code = code;
    }

    /**
     * The JSON-RPC error code with which a server answers the line.
     *
     * @return {@link JsonRpcException#INVALID_REQUEST} for JSON that is not an object, {@link
     *     JsonRpcException#INTERNAL_ERROR} for a line that the heap could not hold as a tree, and otherwise {@link
     *     JsonRpcException#PARSE_ERROR}
     */
    public int code() {
        return code;
    }
}
