package dev.sluice.compatibility.boot;

import dev.sluice.spring.SluiceConnectionCustomizer;
import org.springframework.context.annotation.Bean;

/** The code of docs/spring-boot.md. */
class DocSnippets {

    @Bean
    SluiceConnectionCustomizer tokens(Vault vault) {
        return (name, builder) -> {
            if (name.equals("github")) {
                builder.env("GITHUB_TOKEN", vault.secret(name));
            }
        };
    }

    static class Vault {
        String secret(String name) {
            return "secret of " + name;
        }
    }
}
