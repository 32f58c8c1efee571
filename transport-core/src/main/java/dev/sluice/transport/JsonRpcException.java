package dev.sluice.transport;

import dev.sluice.transport.internal.codec.ExitData;
import dev.sluice.transport.internal.text.SafeText;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * A JSON-RPC error. A {@link JsonRpcPeer}'s request fails with it when the other side answers with an error, and a
 * handler fails with it to choose the error that it answers with.
 */
@SuppressWarnings("exports") // Users need no JSpecify on their module path.
public final class JsonRpcException extends RuntimeException {

    /** The line was not JSON. */
    public static final int PARSE_ERROR = -32700;

    /** The JSON was not a request. */
    public static final int INVALID_REQUEST = -32600;

    /** Nothing handles the method. */
    public static final int METHOD_NOT_FOUND = -32601;

    /** The parameters do not suit the method. */
    public static final int INVALID_PARAMS = -32602;

    /** The handler failed. */
    public static final int INTERNAL_ERROR = -32603;

    private static final long serialVersionUID = 1L;

    /** Long enough for an error that ends with a dead child's escaped stderr. */
    private static final int MAX_MESSAGE_CHARS = 20_000;

    /** The error's code. */
    private final int code;

    /** The error's message, as on the wire. */
    private final String message;

    private final transient @Nullable JsonNode data;

    /**
     * Creates an error with no data.
     *
     * @param code the error's code
     * @param message the error's message
     */
    public JsonRpcException(int code, String message) {
        this(code, message, null);
    }

    /**
     * Creates an error.
     *
     * @param code the error's code
     * @param message the error's message
     * @param data the error's data, if any
     */
    public JsonRpcException(int code, String message, @Nullable JsonNode data) {
        super(
                data instanceof ExitData && message.length() <= MAX_MESSAGE_CHARS
                        ? SafeText.readableLines(message)
                        : SafeText.escape(message, MAX_MESSAGE_CHARS));
        this.code = code;
        this.message = message;
        this.data = data;
    }

    /** {@return the error's code} */
    public int code() {
        return code;
    }

    /** {@return the error's message as on the wire; {@link #getMessage()} is the same text, made safe for a log} */
    public String message() {
        return message;
    }

    /** {@return the error's data, or null if it has none} */
    public @Nullable JsonNode data() {
        return data;
    }
}
