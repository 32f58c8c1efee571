package dev.sluice.bridge.internal.http;

import java.nio.ByteBuffer;

/**
 * Estimates, before parsing, how much memory a JSON text will take as a tree. The length alone does not say: 4 MiB of
 * one string is a tree of 4 MiB, and 4 MiB of <code>[{},{},…]</code> is one of 113 MiB.
 */
final class TreeWeight {

    // The sizes of Jackson's nodes and the JDK's collections, rounded up, with compressed pointers.
    private static final int OBJECT_BYTES = 96;
    private static final int MEMBER_BYTES = 96;
    private static final int ARRAY_BYTES = 112;
    private static final int VALUE_BYTES = 48;

    private TreeWeight() {}

    /** The text need not be valid. A string can take two bytes a character, so each byte counts twice. */
    static long of(ByteBuffer text) {
        long weight = 2L * text.remaining();
        boolean inString = false;
        for (int at = text.position(); at < text.limit(); at++) {
            byte next = text.get(at);
            if (next == '"') {
                inString = !inString;
            } else if (!inString) {
                weight += weightOfSymbol(next);
            } else if (next == '\\') {
                at++;
            }
        }
        return weight;
    }

    private static int weightOfSymbol(byte symbol) {
        return switch (symbol) {
            case '{' -> OBJECT_BYTES;
            case ':' -> MEMBER_BYTES;
            case '[' -> ARRAY_BYTES;
            case ',' -> VALUE_BYTES;
            default -> 0;
        };
    }
}
