package dev.sluice.transport;

import dev.sluice.transport.Interleaving.Event;
import dev.sluice.transport.internal.lifecycle.Role;
import dev.sluice.transport.testkit.internal.Leaks;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Each race is run many times on real threads. {@code -Dsluice.races=N} sets how many. */
class CloseRacesTest {

    private static final int RUNS = Integer.getInteger("sluice.races", 300);

    @ParameterizedTest(name = "{0} against close")
    @EnumSource
    void eachEventRacesAClose(Event event) {
        Set<Thread> earlierThreads = Thread.getAllStackTraces().keySet();
        for (int n = 0; n < RUNS; n++) {
            Interleaving run = new Interleaving(Role.values()[n % 2]);
            if (event != Event.START) {
                run.happen(Event.START);
            }
            List<Event> events = new ArrayList<>(Collections.nCopies(n % 20, Event.SEND));
            events.add(n % 20 / 2, event);

            run.race(List.of(events, List.of(Event.CLOSE)));

            run.closeAndCheck();
        }
        Leaks.awaitNoSluiceThreadsBut(earlierThreads);
    }
}
