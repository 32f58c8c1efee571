package dev.sluice.testing;

import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Random arguments, made of the characters that Windows, its C runtime and cmd.exe give a meaning to. */
public final class AwkwardArguments {

    private static final String QUOTABLE = "\"\"\"\\\\\\  \t&|<>^!()[]{},;=*?'`~@/ab1é日\u00A0\u3000";
    private static final int MAX_LENGTH = 8;

    private AwkwardArguments() {}

    public static List<String> any(Random random, int count) {
        return madeOf(QUOTABLE + "%\r\n\u001A", random, count);
    }

    /** Arguments that a batch file must get. */
    public static List<String> quotableForCmd(Random random, int count) {
        return madeOf(QUOTABLE, random, count);
    }

    private static List<String> madeOf(String characters, Random random, int count) {
        return Stream.generate(() -> random.ints(random.nextInt(MAX_LENGTH + 1), 0, characters.length())
                        .mapToObj(i -> characters.substring(i, i + 1))
                        .collect(Collectors.joining()))
                .limit(count)
                .toList();
    }
}
