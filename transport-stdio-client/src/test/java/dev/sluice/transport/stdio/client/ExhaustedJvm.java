package dev.sluice.transport.stdio.client;

import dev.sluice.transport.internal.concurrent.Deadline;
import dev.sluice.transport.testkit.internal.Messages;
import java.io.FileInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** A client that uses up its JVM's descriptors or threads, and then closes or exits. */
final class ExhaustedJvm {

    private static final List<Object> HOARD = new ArrayList<>();

    private ExhaustedJvm() {}

    public static void main(String[] args) throws Exception {
        // From a folder each class needs a descriptor to load, so a first close loads them all.
        launch().close().block();
        StdioClientTransport transport = launch();
        try {
            while (true) {
                HOARD.add(args[0].equals("descriptors") ? new FileInputStream("/dev/null") : parkedThread());
            }
        } catch (IOException | OutOfMemoryError exhausted) {
            System.out.println("exhausted");
        }
        if (args[1].equals("close")) {
            transport.close().block();
            Runtime.getRuntime().halt(0);
        }
        System.exit(0);
    }

    /** The child and its helper both ignore the end of their input. */
    private static StdioClientTransport launch() {
        StdioClientTransport transport = StdioClientTransport.builder(Scripts.command("sleep 100 & note 0; linger"))
                .exitGrace(Duration.ofMillis(100))
                .build();
        transport.start().then(transport.inbound().next()).block();
        // The write gets stuck and keeps stdin open, so that a close frees no descriptor by itself.
        transport
                .send(Messages.padded(Messages.note(0), ChildProcessCase.LARGE))
                .onErrorComplete()
                .subscribe();
        return transport;
    }

    private static Thread parkedThread() {
        Thread thread = new Thread(() -> Deadline.never().sleep());
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}
