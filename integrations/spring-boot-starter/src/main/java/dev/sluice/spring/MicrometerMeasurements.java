package dev.sluice.spring;

import dev.sluice.bridge.BridgeStatus;
import dev.sluice.micrometer.ObservationInterceptor;
import dev.sluice.micrometer.SluiceMeters;
import dev.sluice.transport.Interceptor;
import dev.sluice.transport.Transport;
import io.micrometer.observation.ObservationRegistry;
import java.util.Optional;
import java.util.function.Supplier;
import reactor.core.Disposable;

/** Measures with whichever of the two registries the app has. */
record MicrometerMeasurements(Optional<ObservationRegistry> observations, Optional<SluiceMeters> meters)
        implements Measurements {

    @Override
    public Optional<Interceptor> interceptor(String name) {
        return observations.map(registry -> new ObservationInterceptor(registry, name));
    }

    @Override
    public void watch(String name, Transport transport) {
        meters.ifPresent(present -> present.watch(name, transport));
    }

    @Override
    public Disposable watchBridge(String name, Supplier<BridgeStatus> status) {
        return meters.map(present -> present.watchBridge(name, status)).orElseGet(() -> NONE.watchBridge(name, status));
    }
}
