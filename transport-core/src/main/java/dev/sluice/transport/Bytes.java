package dev.sluice.transport;

import java.nio.ByteBuffer;

/** Searches in bytes, eight at a step where that pays. Buffers must be big-endian, as a new view of one is. */
final class Bytes {

    private static final long LOW_BITS = 0x7F7F7F7F7F7F7F7FL;
    private static final long ONES = 0x0101010101010101L;

    private Bytes() {}

    /** The index of the first {@code \n} from {@code from} on, or the buffer's limit. */
    static int findNewline(ByteBuffer bytes, int from) {
        int end = bytes.limit();
        int at = from;
        for (; at <= end - Long.BYTES; at += Long.BYTES) {
            long marks = markZeros(bytes.getLong(at) ^ ('\n' * ONES));
            if (marks != 0) {
                return at + Long.numberOfLeadingZeros(marks) / Byte.SIZE;
            }
        }
        while (at < end && bytes.get(at) != '\n') {
            at++;
        }
        return at;
    }

    /** The index of the first quote, backslash, control byte or {@code other} from {@code from} on, or the limit. */
    static int findEscapeOr(char other, ByteBuffer bytes, int from) {
        int end = bytes.limit();
        int at = from;
        for (; at <= end - Long.BYTES; at += Long.BYTES) {
            long word = bytes.getLong(at);
            long marks = markZeros(word ^ ('"' * ONES))
                    | markZeros(word ^ ('\\' * ONES))
                    | markZeros(word ^ (other * ONES))
                    | markZeros(word & (0xE0 * ONES));
            if (marks != 0) {
                return at + Long.numberOfLeadingZeros(marks) / Byte.SIZE;
            }
        }
        for (; at < end; at++) {
            byte b = bytes.get(at);
            if (b == '"' || b == '\\' || b == other || (b & 0xE0) == 0) {
                break;
            }
        }
        return at;
    }

    /** Sets the high bit of each byte that is zero, and no other bit. */
    private static long markZeros(long word) {
        return ~(((word & LOW_BITS) + LOW_BITS) | word | LOW_BITS);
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
