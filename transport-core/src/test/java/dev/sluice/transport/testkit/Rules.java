package dev.sluice.transport.testkit;

import java.io.IOException;

/** What each part of the contract needs from the transport's test class. */
interface Rules {

    /** Builds a transport with these options, and a far end for it. */
    Connection connect(Settings settings) throws IOException;

    /** Whether the far end is a child process: its leaving is a fault, and it is gone when the drain runs. */
    default boolean launchesChild() {
        return false;
    }
}
