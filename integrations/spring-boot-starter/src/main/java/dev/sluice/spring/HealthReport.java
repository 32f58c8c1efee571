package dev.sluice.spring;

import dev.sluice.spring.ConnectionStatus.Failure;
import dev.sluice.spring.ConnectionStatus.Snapshot;
import dev.sluice.spring.ConnectionStatus.State;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** The connections' health, in terms that either Actuator takes. It is down if a connection that is needed has failed. */
record HealthReport(String status, Map<String, Object> details) {

    static HealthReport of(List<Connection> connections) {
        boolean down = false;
        Map<String, Object> details = new TreeMap<>();
        for (Connection connection : connections) {
            Snapshot now = connection.status().snapshot();
            down |= now.state() == State.FAILED && !connection.isOptional();
            Map<String, Object> detail = new LinkedHashMap<>();
            detail.put("state", now.state().name());
            detail.put("optional", connection.isOptional());
            detail.put("restarts", now.restarts());
            Failure failure = now.lastFailure();
            if (failure != null) {
                detail.put("lastFailure", failure.message());
                detail.put("lastFailureAt", failure.time().toString());
            }
            details.put(connection.name(), detail);
        }
        return new HealthReport(down ? "DOWN" : "UP", details);
    }
}
