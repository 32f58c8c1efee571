package dev.sluice.transport.stdio.client.internal.process;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/** What stands between a command and a child's arguments on Windows, written from the documented rules. */
final class WindowsParsers {

    private WindowsParsers() {}

    /** The line that {@code ProcessBuilder} makes. It puts quotes around an item that has white space and no quotes. */
    static String joinedByTheJdk(List<String> items) {
        return items.stream()
                .map(item -> {
                    boolean isQuoted = item.length() > 1 && item.startsWith("\"") && item.endsWith("\"");
                    boolean hasSpace =
                            item.chars().anyMatch(c -> Character.isWhitespace(c) || Character.isSpaceChar(c));
                    return !isQuoted && (hasSpace || item.isEmpty()) ? '"' + item + '"' : item;
                })
                .collect(Collectors.joining(" "));
    }

    /**
     * The command that {@code cmd /s /c} runs: the rest of the line, less its first and last quote. It fails if cmd.exe
     * would take any of it for more than text.
     */
    static String runByCmd(String line) {
        String rest = line.substring(line.indexOf(" /s /c ") + " /s /c ".length());
        assertThat(rest).startsWith("\"").endsWith("\"").doesNotContain("%", "\r", "\n", "\u001A");
        String command = rest.substring(1, rest.length() - 1);
        boolean inQuotes = false;
        for (char c : command.toCharArray()) {
            inQuotes ^= c == '"';
            assertThat(inQuotes || "&|<>^(),;=".indexOf(c) < 0)
                    .as("%s stands in quotes in %s", c, command)
                    .isTrue();
        }
        assertThat(inQuotes).as("a quote is left open in %s", command).isFalse();
        return command;
    }

    /** The arguments as Microsoft's C runtime splits them. */
    static List<String> splitByTheCRuntime(String line) {
        List<String> arguments = new ArrayList<>();
        StringBuilder argument = null;
        boolean inQuotes = false;
        for (int i = 0; i < line.length(); i++) {
            char c = line.charAt(i);
            if (!inQuotes && (c == ' ' || c == '\t')) {
                if (argument != null) {
                    arguments.add(argument.toString());
                }
                argument = null;
                continue;
            }
            argument = argument == null ? new StringBuilder() : argument;
            if (c == '\\') {
                int end = i;
                while (line.startsWith("\\", end)) {
                    end++;
                }
                int count = end - i;
                boolean beforeQuote = line.startsWith("\"", end);
                boolean escapesQuote = beforeQuote && count % 2 == 1;
                argument.append("\\".repeat(beforeQuote ? count / 2 : count)).append(escapesQuote ? "\"" : "");
                i = escapesQuote ? end : end - 1;
            } else if (inQuotes && line.startsWith("\"\"", i)) {
                argument.append('"');
                i++;
            } else if (c == '"') {
                inQuotes = !inQuotes;
            } else {
                argument.append(c);
            }
        }
        if (argument != null) {
            arguments.add(argument.toString());
        }
        return arguments;
    }
}
