package dev.sluice.transport;

import dev.sluice.transport.Interleaving.Event;
import dev.sluice.transport.internal.lifecycle.Role;
import java.util.List;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Size;

class LifecyclePropertiesTest {

    @Property(seed = "4", tries = 1000)
    void anyInterleavingDrainsOnceSignalsOnceAndSettlesEverySend(
            @ForAll Role role,
            @ForAll boolean started,
            @ForAll @Size(min = 1, max = 3) List<@Size(max = 8) List<Event>> threads) {
        Interleaving run = new Interleaving(role);
        if (started) {
            run.happen(Event.START);
        }

        run.race(threads);

        run.closeAndCheck();
    }
}
