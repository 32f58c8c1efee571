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

    private static Accounts.User user(String key) {
        return new Accounts.User(key, false, Map.of());
    }
}
