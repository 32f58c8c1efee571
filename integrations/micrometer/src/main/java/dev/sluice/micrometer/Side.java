package dev.sluice.micrometer;

/** Where a request is observed. The bridge is a server to its HTTP client, and a client to its child. */
enum Side {
    STDIO_SERVER,
    STDIO_CLIENT,
    BRIDGE_SERVER,
    BRIDGE_CLIENT;

    static final String SERVER_DURATION = "mcp.server.operation.duration";
    static final String CLIENT_DURATION = "mcp.client.operation.duration";

    boolean isServer() {
        return this == STDIO_SERVER || this == BRIDGE_SERVER;
    }

    String observationName() {
        return isServer() ? SERVER_DURATION : CLIENT_DURATION;
    }
}
