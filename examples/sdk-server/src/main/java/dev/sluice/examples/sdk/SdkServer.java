package dev.sluice.examples.sdk;

/** Runs the echo server on the SDK's session-based stack, or with {@code --modern} on revision 2026-07-28. */
public final class SdkServer {

    static final String NAME = "sluice-sdk-server";
    static final String VERSION = "0.1.0";

    private SdkServer() {}

    /**
     * Serves until the input ends. A fault is thrown, so that the process exits with code 1.
     *
     * @param args nothing, or {@code --modern}
     */
    public static void main(String[] args) {
        if (args.length == 0) {
            SessionServer.start().block();
        } else if (args.length == 1 && args[0].equals("--modern")) {
            ModernServer.start().block();
        } else {
            System.err.println("Usage: java -jar sdk-server.jar [--modern]");
            System.exit(2);
        }
    }
}
