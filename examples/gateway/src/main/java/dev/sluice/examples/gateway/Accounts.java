package dev.sluice.examples.gateway;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.MessageDigest;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/** The users, from the properties {@code gateway.users.NAME.*}. Put your own directory or vault in its place. */
@ConfigurationProperties(prefix = "gateway", ignoreUnknownFields = false)
record Accounts(@DefaultValue Map<String, User> users) {

    private static final int MIN_KEY_CHARS = 16;

    /**
     * One user.
     *
     * @param key what the user sends as a bearer token
     * @param operator whether the user may use Actuator
     * @param env by a server's name, the variables for this user's child of that server
     */
    record User(
            @DefaultValue("") String key,
            boolean operator,
            @DefaultValue Map<String, Map<String, String>> env) {

        @Override
        public String toString() {
            return "User[its key and variables are secret]";
        }
    }

    Accounts {
        if (users.isEmpty()) {
            throw new IllegalArgumentException("The gateway has no user. Set gateway.users.NAME.key");
        }
        Set<String> keys = new HashSet<>();
        users.forEach((name, user) -> {
            if (user.key().length() < MIN_KEY_CHARS || !keys.add(user.key())) {
                throw new IllegalArgumentException("Set gateway.users." + name + ".key to " + MIN_KEY_CHARS
                        + " or more characters that no other user has");
            }
            user.env()
                    .forEach((server, variables) -> checkNames("gateway.users." + name + ".env." + server, variables));
        });
    }

    /** Spring turns the environment variable {@code ..._GITHUB_TOKEN} into {@code github.token}, which no child reads. */
    private static void checkNames(String property, Map<String, String> variables) {
        for (String name : variables.keySet()) {
            if (name.matches("[a-z0-9.]+")) {
                throw new IllegalArgumentException(property + " has the variable " + name
                        + ", whose name has lost its capitals. Set it in a file, not in an environment variable");
            }
        }
    }

    /** The comparison takes the same time however much of a key is right. */
    Optional<Map.Entry<String, User>> withKey(String key) {
        return users.entrySet().stream()
                .filter(user -> MessageDigest.isEqual(
                        key.getBytes(UTF_8), user.getValue().key().getBytes(UTF_8)))
                .findAny();
    }

    Map<String, String> variables(String name, String server) {
        User user = users.get(name);
        return user == null ? Map.of() : user.env().getOrDefault(server, Map.of());
    }
}
