package dev.sluice.micrometer;

import io.micrometer.common.KeyValue;
import io.micrometer.common.KeyValues;
import io.micrometer.observation.Observation;
import io.micrometer.observation.transport.Kind;
import io.micrometer.observation.transport.ReceiverContext;
import io.micrometer.observation.transport.SenderContext;
import org.jspecify.annotations.Nullable;

/** Micrometer's contexts for a request that is received and one that is sent, with their tags in {@link CallTags}. */
final class CallContexts {

    private CallContexts() {}

    static Observation.Context of(Side side, TraceCarrier carrier, CallTags tags) {
        return side.isServer() ? new Received(carrier, tags) : new Sent(carrier, tags);
    }

    private static final class Received extends ReceiverContext<TraceCarrier> {
        private final CallTags tags;

        Received(TraceCarrier carrier, CallTags tags) {
            super(TraceCarrier::read, Kind.SERVER);
            this.tags = tags;
            setCarrier(carrier);
        }

        @Override
        public KeyValues getLowCardinalityKeyValues() {
            return tags.with(super.getLowCardinalityKeyValues());
        }

        @Override
        public @Nullable KeyValue getLowCardinalityKeyValue(String key) {
            return CallTags.find(this, key);
        }

        @Override
        public Observation.Context removeLowCardinalityKeyValue(String key) {
            tags.remove(key);
            return super.removeLowCardinalityKeyValue(key);
        }

        @Override
        public KeyValues getAllKeyValues() {
            return CallTags.forSpan(this);
        }
    }

    private static final class Sent extends SenderContext<TraceCarrier> {
        private final CallTags tags;

        Sent(TraceCarrier carrier, CallTags tags) {
            super(TraceCarrier::write, Kind.CLIENT);
            this.tags = tags;
            setCarrier(carrier);
        }

        @Override
        public KeyValues getLowCardinalityKeyValues() {
            return tags.with(super.getLowCardinalityKeyValues());
        }

        @Override
        public @Nullable KeyValue getLowCardinalityKeyValue(String key) {
            return CallTags.find(this, key);
        }

        @Override
        public Observation.Context removeLowCardinalityKeyValue(String key) {
            tags.remove(key);
            return super.removeLowCardinalityKeyValue(key);
        }

        @Override
        public KeyValues getAllKeyValues() {
            return CallTags.forSpan(this);
        }
    }
}
