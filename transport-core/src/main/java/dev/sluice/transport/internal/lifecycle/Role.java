package dev.sluice.transport.internal.lifecycle;

/** Which side of the connection a transport is. At shutdown they close in this order. */
public enum Role {
    /** Answers lines that are not messages, may write on its reader, and stops reading while its output is slow. */
    SERVER,
    /** Skips lines that are not messages, and never lets reading wait for writing. */
    CLIENT
}
