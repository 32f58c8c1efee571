package dev.sluice.micrometer;

import io.micrometer.common.KeyValue;
import io.micrometer.common.KeyValues;
import io.micrometer.observation.Observation;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The tags that Sluice gives one call. Micrometer's context would hash them into a map and sort them at each reading,
 * which is over a third of what a timed call costs. So they are kept here, and only the user's own tags are kept there.
 */
final class CallTags {
    private volatile KeyValues own;

    CallTags(KeyValues own) {
        this.own = own;
    }

    static @Nullable KeyValue find(Observation.Context context, String key) {
        return context.getLowCardinalityKeyValues().stream()
                .filter(tag -> tag.getKey().equals(key))
                .findFirst()
                .orElse(null);
    }

    /** A span leaves out the tags that do not apply, and a value of high cardinality replaces the tag's. */
    static KeyValues forSpan(Observation.Context context) {
        return without(context.getLowCardinalityKeyValues(), TagValues.Absent.class::isInstance)
                .and(context.getHighCardinalityKeyValues());
    }

    void set(KeyValues tags) {
        own = tags;
    }

    KeyValues with(KeyValues usersOwn) {
        return own.and(usersOwn);
    }

    void remove(String key) {
        set(without(own, tag -> tag.getKey().equals(key)));
    }

    private static KeyValues without(KeyValues tags, Predicate<KeyValue> unwanted) {
        return KeyValues.of(tags.stream().filter(unwanted.negate()).toList());
    }
}
