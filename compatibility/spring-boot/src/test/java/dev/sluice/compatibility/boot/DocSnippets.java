package dev.sluice.compatibility.boot;

import dev.sluice.spring.SluiceBridgeCustomizer;
import dev.sluice.spring.SluiceBridges;
import dev.sluice.spring.SluiceConnectionCustomizer;
import dev.sluice.transport.Interceptor;
import java.security.Principal;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.annotation.Bean;
import reactor.core.publisher.Mono;

/** The code of docs/spring-boot.md. The tests run it. */
class DocSnippets {

    @Bean
    SluiceConnectionCustomizer tokens(Vault vault) {
        return (name, builder) -> {
            if (name.equals("github")) {
                builder.env("GITHUB_TOKEN", vault.secret(name));
            }
        };
    }

    @Bean
    SluiceBridgeCustomizer userTokens(Vault vault) {
        return (name, principal, builder) -> {
            if (name.equals("github")) {
                builder.env("GITHUB_TOKEN", vault.secret(principal.orElseThrow().getName()));
            }
        };
    }

    @Bean
    Interceptor audit() {
        Logger log = LoggerFactory.getLogger("audit");
        return (request, next) -> Mono.deferContextual(context -> {
            if (request.method().equals("tools/call")) {
                Optional<Principal> user = context.getOrEmpty(Principal.class);
                String who = user.map(Principal::getName).orElse("nobody");
                log.info("{} calls {} on {}", who, request.params().path("name"), context.get("sluice.name"));
            }
            return next.apply(request);
        });
    }

    static Mono<Void> serveNotes(SluiceBridges bridges, String script, String key) {
        return bridges.put("notes", List.of("node", script), Map.of("max-children", "5", "env.API_KEY", key));
    }

    static class Vault {

        String secret(String name) {
            if (name.equals("stranger")) {
                throw new IllegalStateException("No token");
            }
            return "secret of " + name;
        }
    }
}
