package dev.sluice.transport;

import java.nio.ByteBuffer;

/** Searches in bytes, eight at a step where that pays. Buffers must be big-endian, as a new view of one is. */
final class Bytes {

    private static final long LOW_BITS = 0x7F7F7F7F7F7F7F7FL;
    private static final long NEWLINES = 0x0A0A0A0A0A0A0A0AL;

    private Bytes() {}

    /** The index of the first {@code \n} from {@code from} on, or the buffer's limit. */
    static int findNewline(ByteBuffer bytes, int from) {
        int end = bytes.limit();
        int at = from;
        for (; at <= end - Long.BYTES; at += Long.BYTES) {
            long zeroWhereNewline = bytes.getLong(at) ^ NEWLINES;
            long marks = ~(((zeroWhereNewline & LOW_BITS) + LOW_BITS) | zeroWhereNewline | LOW_BITS);
            if (marks != 0) {
                return at + Long.numberOfLeadingZeros(marks) / Byte.SIZE;
            }
        }
        while (at < end && bytes.get(at) != '\n') {
            at++;
        }
        return at;
    }

    /** The index of the first byte from {@code from} on that is not ASCII, or the buffer's limit. */
    static int findNonAscii(ByteBuffer bytes, int from) {
        int end = bytes.limit();
        int at = from;
        while (at <= end - Long.BYTES && (bytes.getLong(at) & ~LOW_BITS) == 0) {
            at += Long.BYTES;
        }
        while (at < end && bytes.get(at) >= 0) {
            at++;
        }
        return at;
    }

    /** The index after a UTF-8 byte-order mark at {@code from}, or {@code from} if there is none. */
    static int skipByteOrderMark(ByteBuffer bytes, int from, int to) {
        boolean marked = to - from >= 3 && bytes.get(from) == (byte) 0xEF && bytes.getShort(from + 1) == (short) 0xBBBF;
        return marked ? from + 3 : from;
    }
}
