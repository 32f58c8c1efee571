package dev.sluice.transport.stdio.server;

import dev.sluice.transport.ForwardingTransport;
import dev.sluice.transport.Transport;
import org.junit.jupiter.api.Nested;
import reactor.core.publisher.Mono;

/** The contract holds through a {@link ForwardingTransport}. */
class WrapperContractTest {
    @Nested
    class WithNothingOverridden extends StdioServerContractTest {
        @Override
        Transport wrap(Transport transport) {
            return new ForwardingTransport(transport) {};
        }
    }

    @Nested
    class WithAnOperatorOnTheClose extends StdioServerContractTest {
        @Override
        Transport wrap(Transport transport) {
            return new ForwardingTransport(transport) {
                private final Mono<Void> close = super.close().doOnSuccess(closed -> {});

                @Override
                public Mono<Void> close() {
                    return close;
                }
            };
        }
    }
}
