package dev.sluice.examples.gateway;

import dev.sluice.spring.SluiceBridgeCustomizer;
import dev.sluice.transport.Interceptor;
import dev.sluice.transport.JsonLines;
import java.security.Principal;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.context.properties.EnableConfigurationProperties;
import org.springframework.context.annotation.Bean;
import reactor.core.publisher.Mono;

/** Serves each server of servers.json at {@code /mcp/NAME}. The rest of its settings are in application.yaml. */
@SpringBootApplication(proxyBeanMethods = false)
@EnableConfigurationProperties(Accounts.class)
public class Gateway {

    private static final Logger AUDIT = LoggerFactory.getLogger("audit");

    public static void main(String[] args) {
        SpringApplication.run(Gateway.class, args);
    }

    /** Gives a user's child that user's variables for its server, such as a token for the service behind it. */
    @Bean
    SluiceBridgeCustomizer variablesOfTheUser(Accounts accounts) {
        return (server, user, child) -> user.ifPresent(
                known -> accounts.variables(known.getName(), server).forEach(child::env));
    }

    /** A client chooses the tool's name, so that comes last and is quoted: it can forge no field and no line. */
    @Bean
    Interceptor audit() {
        return (request, next) -> Mono.deferContextual(context -> {
            if (request.method().equals("tools/call")) {
                String user = context.get(Principal.class).getName();
                String tool = JsonLines.quote(request.params().path("name").asString(""));
                AUDIT.info("user={} server={} tool={}", user, context.get("sluice.name"), tool);
            }
            return next.apply(request);
        });
    }
}
