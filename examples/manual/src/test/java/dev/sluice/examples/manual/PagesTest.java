package dev.sluice.examples.manual;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Keeps the README and the pages of the manual true to the source tree. */
class PagesTest {

    private static final Path ROOT = Path.of("../..");
    private static final Pattern JAVA_BLOCK = Pattern.compile("```java\n(.*?)```", Pattern.DOTALL);
    private static final Pattern LOCAL_LINK = Pattern.compile("]\\((?!https?:)([^)#]+)[^)]*\\)");

    private static List<String> sources;

    @BeforeAll
    static void readTheSources() throws IOException {
        sources = new ArrayList<>();
        try (Stream<Path> files = Files.walk(ROOT)) {
            for (Path file : files.filter(PagesTest::isSource).toList()) {
                sources.add(withoutLayout(Files.readString(file)));
            }
        }
    }

    static List<Path> pages() throws IOException {
        try (Stream<Path> docs = Files.list(ROOT.resolve("docs"))) {
            return Stream.concat(Stream.of(ROOT.resolve("README.md")), docs)
                    .filter(file -> file.toString().endsWith(".md"))
                    .toList();
        }
    }

    /** A line {@code // ...} in a block stands for any code. */
    @ParameterizedTest
    @MethodSource("pages")
    void everyJavaBlockStandsInAFileThatTheBuildCompiles(Path page) throws IOException {
        assertThat(groupsOf(JAVA_BLOCK, page)).allSatisfy(block -> {
            Pattern code = Pattern.compile(Arrays.stream(block.split("// \\.\\.\\."))
                    .map(part -> Pattern.quote(withoutLayout(part)))
                    .collect(Collectors.joining(".*")));
            assertThat(sources.stream().anyMatch(code.asPredicate()))
                    .as("a source file holds this code")
                    .isTrue();
        });
    }

    @ParameterizedTest
    @MethodSource("pages")
    void everyLinkLeadsToAFile(Path page) throws IOException {
        assertThat(groupsOf(LOCAL_LINK, page)).map(page::resolveSibling).allMatch(Files::exists);
    }

    private static List<String> groupsOf(Pattern pattern, Path page) throws IOException {
        return pattern.matcher(Files.readString(page))
                .results()
                .map(match -> match.group(1))
                .toList();
    }

    private static boolean isSource(Path file) {
        return file.toString().replace('\\', '/').matches(".*/src/(main|test)/java/.*\\.java");
    }

    private static String withoutLayout(String code) {
        return code.replaceAll("\\s+", "");
    }
}
