package dev.sluice.spring;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnExpression;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/**
 * Shows the connections in Actuator's health. Boot 4 moved all of its types, the condition that reads {@code
 * management.health.*} among them.
 */
@AutoConfiguration(after = SluiceClientAutoConfiguration.class)
final class SluiceHealthAutoConfiguration {

    private static final String ENABLED =
            "${management.health.sluice.enabled:${management.health.defaults.enabled:true}}";

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.boot.health.contributor.HealthIndicator")
    @ConditionalOnBean(name = "sluiceConnections")
    @ConditionalOnExpression(ENABLED)
    static final class Boot4 {

        @Bean
        HealthIndicator sluiceHealthIndicator(Connections connections) {
            return () -> {
                HealthReport report = HealthReport.of(connections.all());
                return Health.status(report.status())
                        .withDetails(report.details())
                        .build();
            };
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = "org.springframework.boot.actuate.health.HealthIndicator")
    @ConditionalOnBean(name = "sluiceConnections")
    @ConditionalOnExpression(ENABLED)
    static final class Boot3 {

        @Bean
        org.springframework.boot.actuate.health.HealthIndicator sluiceHealthIndicator(Connections connections) {
            return () -> {
                HealthReport report = HealthReport.of(connections.all());
                return org.springframework.boot.actuate.health.Health.status(report.status())
                        .withDetails(report.details())
                        .build();
            };
        }
    }
}
