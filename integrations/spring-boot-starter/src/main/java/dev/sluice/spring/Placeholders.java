package dev.sluice.spring;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/**
 * Fills the placeholders of one server of the {@code mcpServers} file from Spring's environment, and warns of each that
 * stays. A warning gives a placeholder's name, and never a value or a default.
 */
final class Placeholders {

    private static final Logger log = LoggerFactory.getLogger(Placeholders.class);

    /** Any placeholder. Its default may hold another. */
    private static final Pattern ANY = Pattern.compile("\\$\\{((?:[^{}$]++|\\$\\{[^{}]*+}|\\$)*+)}");

    /** The inside of one that can be filled: the prefix, the name and the default. */
    private static final Pattern VARIABLE = Pattern.compile("(env:)?([A-Za-z_][\\w.-]*)(?::-(.*))?", Pattern.DOTALL);

    /** The start of any other that is safe to quote. */
    private static final Pattern NAME = Pattern.compile("(?:(?:env|input|config|command|workspaceFolder):)?[\\w./-]*");

    /** Gemini fills this form. It could as well be a password. */
    private static final Pattern NO_BRACES = Pattern.compile("\\$[A-Z_][A-Z0-9_]*");

    private final ConfigurableEnvironment properties;
    private final String origin;

    Placeholders(ConfigurableEnvironment properties, String origin) {
        this.properties = properties;
        this.origin = origin;
    }

    /** What cannot be filled stays as it is written. */
    String fill(String where, String text) {
        if (NO_BRACES.matcher(text).matches()) {
            log.warn(
                    "{} has a dollar sign with no braces in {}, which is passed on as it is written. To have a"
                            + " variable filled in, write it as ${NAME}",
                    origin,
                    where);
        }
        return replace(
                text, variable -> true, left -> warn(where, left, "is passed on as it is written", remedy(left)));
    }

    /** For a path, which is of no use with a placeholder in it. */
    Optional<String> fillOrIgnore(String where, String text) {
        List<String> left = new ArrayList<>();
        String filled = replace(text, variable -> true, left::add);
        left.forEach(inside -> warn(where, inside, "is ignored", remedy(inside)));
        return left.isEmpty() ? Optional.of(filled) : Optional.empty();
    }

    /** Fills only the form with {@code env:}. Any other may be meant for the child, such as a shell. */
    String fillArgument(String where, String text, String fillArgsProperty) {
        Predicate<MatchResult> isForTheApp = variable -> variable.group(1) != null;
        return replace(text, isForTheApp, left -> {
            Matcher variable = VARIABLE.matcher(left);
            String remedy = variable.matches() && !isForTheApp.test(variable)
                    ? "Unless the child fills it, write ${env:" + variable.group(2) + "} or set " + fillArgsProperty
                            + "=true, with a property or an environment variable of that name"
                    : remedy(left);
            warn(where, left, "is passed on as it is written", remedy);
        });
    }

    /** What is filled in is not searched again. {@code onLeft} gets the inside of each placeholder that stays. */
    private String replace(String text, Predicate<MatchResult> mayFill, Consumer<String> onLeft) {
        return ANY.matcher(text).replaceAll(placeholder -> {
            Matcher variable = VARIABLE.matcher(placeholder.group(1));
            String value = null;
            if (variable.matches() && mayFill.test(variable)) {
                value = lookUp(variable.group(2));
                if (variable.group(3) != null && (value == null || value.isEmpty())) {
                    value = replace(variable.group(3), any -> true, onLeft);
                }
            }
            if (value == null) {
                onLeft.accept(placeholder.group(1));
            }
            return Matcher.quoteReplacement(value == null ? placeholder.group() : value);
        });
    }

    /** Not {@code getProperty}, which fails on a value that looks like a placeholder, and quotes that value. */
    private @Nullable String lookUp(String name) {
        String variable = variableThatWins(name);
        if (variable != null) {
            return variable;
        }
        try {
            return properties.containsProperty(name) ? properties.resolvePlaceholders("${" + name + "}") : null;
        } catch (IllegalArgumentException quotesTheValue) {
            throw new SetupException(
                    origin + " needs the property " + name + ", whose value refers to itself", "Give it a value.");
        }
    }

    /** An environment variable is taken as it is, since a secret may hold what looks like a placeholder. */
    private @Nullable String variableThatWins(String name) {
        return properties.getPropertySources().stream()
                // This one of Boot's only repeats the others.
                .filter(source -> !ConfigurationPropertySources.isAttachedConfigurationPropertySource(source))
                .filter(source -> source.containsProperty(name))
                .findFirst()
                .filter(SystemEnvironmentPropertySource.class::isInstance)
                .map(source -> String.valueOf(source.getProperty(name)))
                .orElse(null);
    }

    private static String remedy(String inside) {
        Matcher variable = VARIABLE.matcher(inside);
        return variable.matches()
                ? "Set a property or an environment variable named " + variable.group(2)
                : "Write ${NAME} or ${NAME:-default} in its place, where NAME is a property or an environment variable";
    }

    private void warn(String where, String inside, String outcome, String remedy) {
        Matcher name = NAME.matcher(inside);
        String safe = name.lookingAt() ? name.group() : "";
        String shown = "${" + safe + (safe.equals(inside) ? "}" : "...}");
        log.warn("{} has the unfilled placeholder {} in {}, which {}. {}", origin, shown, where, outcome, remedy);
    }
}
