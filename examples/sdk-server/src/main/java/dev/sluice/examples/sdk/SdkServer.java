package dev.sluice.examples.sdk;

/** Runs the echo server on the SDK's session-based stack, or with {@code --modern} on revision 2026-07-28. */
public final class SdkServer {

    static final String NAME = "sluice-sdk-server";
    static final String VERSION = "0.1.0";

    private SdkServer() {}

    /**
     * Starts the server and returns. It goes on serving until its input ends.
     *
     * @param args nothing, or {@code --modern}
     */
    public static void main(String[] args) {
        if (args.length == 0) {
            SessionServer.start();
        } else if (args.length == 1 && args[0].equals("--modern")) {
            ModernServer.start();
        } else {
            System.err.println("Usage: java -jar sdk-server.jar [--modern]");
            System.exit(2);
        }
    }
}
