package dev.sluice.spring;

import dev.sluice.micrometer.SluiceMeters;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.config.MeterFilter;
import io.micrometer.observation.ObservationRegistry;
import java.util.Optional;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;

/**
 * Turns on meters and traces in an app that has Micrometer's registries, as Actuator gives it. They are looked up when
 * they are needed, since the configurations that make them have other names in each line of Boot.
 */
@AutoConfiguration
@ConditionalOnClass(name = {"io.micrometer.core.instrument.MeterRegistry", "dev.sluice.micrometer.SluiceMeters"})
@ConditionalOnProperty(name = "sluice.enabled", havingValue = "true", matchIfMissing = true)
final class SluiceMetricsAutoConfiguration {

    @Bean
    Measurements sluiceMeasurements(
            ObjectProvider<ObservationRegistry> observations,
            ObjectProvider<SluiceMeters> ownMeters,
            ObjectProvider<MeterRegistry> registry) {
        // A registry takes only one SluiceMeters, so an app's own bean is shared.
        Optional<SluiceMeters> meters = Optional.ofNullable(ownMeters.getIfUnique())
                .or(() -> Optional.ofNullable(registry.getIfUnique()).map(SluiceMeters::new));
        return new MicrometerMeasurements(Optional.ofNullable(observations.getIfUnique()), meters);
    }

    @Bean
    MeterFilter sluiceDurationBuckets() {
        return SluiceMeters.durationBuckets();
    }
}
