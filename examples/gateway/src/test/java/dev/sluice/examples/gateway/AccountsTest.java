package dev.sluice.examples.gateway;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.junit.jupiter.api.Test;

class AccountsTest {

    @Test
    void theGatewayDoesNotStartWithoutAUser() {
        assertThatThrownBy(() -> new Accounts(Map.of())).hasMessageContaining("Set gateway.users.NAME.key");
    }

    @Test
    void aShortKeyIsRefusedWithoutBeingShown() {
        assertThatThrownBy(() -> new Accounts(Map.of("me", user("hunter2"))))
                .hasMessageContaining("gateway.users.me.key")
                .hasMessageNotContaining("hunter2");
    }

    @Test
    void twoUsersCannotShareAKey() {
        Accounts.User user = user("a-key-that-is-long-enough");

        assertThatThrownBy(() -> new Accounts(Map.of("first", user, "second", user)))
                .hasMessageContaining("no other user has");
    }

    @Test
    void aNameThatSpringHasRespeltIsRefusedWithoutItsValue() {
        for (String name : new String[] {"github.token", "token"}) {
            Accounts.User user =
                    new Accounts.User("a-key-that-is-long-enough", false, Map.of("echo", Map.of(name, "hunter2")));

            assertThatThrownBy(() -> new Accounts(Map.of("me", user)))
                    .hasMessageContainingAll("gateway.users.me.env.echo", name, "Set it in a file")
                    .hasMessageNotContaining("hunter2");
        }
    }

    private static Accounts.User user(String key) {
        return new Accounts.User(key, false, Map.of());
    }
}
