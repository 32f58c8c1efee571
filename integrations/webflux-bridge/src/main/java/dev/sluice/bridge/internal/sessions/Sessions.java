package dev.sluice.bridge.internal.sessions;

import dev.sluice.bridge.BridgeStatus;
import dev.sluice.bridge.Isolation;
import dev.sluice.bridge.internal.children.Children;
import dev.sluice.bridge.internal.children.Tenant;
import dev.sluice.bridge.internal.limits.Activity;
import dev.sluice.bridge.internal.limits.Facilities;
import dev.sluice.bridge.internal.limits.Options;
import dev.sluice.bridge.internal.protocol.Refusal;
import dev.sluice.bridge.internal.protocol.Refusal.Reason;
import dev.sluice.bridge.internal.sharing.SharedServer;
import dev.sluice.bridge.internal.sharing.SharedServers;
import dev.sluice.bridge.internal.sharing.User;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;
import java.util.Base64;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** The open sessions of one bridge, and the limits on their number and their age. */
public final class Sessions {

    private static final int ID_BYTES = 24;

    private final Children children;
    private final SharedServers sharedServers;
    private final Facilities facilities;
    private final Options options;
    private final SecureRandom random = seededRandom();

    // Written under this.
    private final Map<String, Session> byId = new ConcurrentHashMap<>();
    private final Map<Object, Integer> countByOwner = new HashMap<>();
    private long lastNumber;

    public Sessions(Children children, SharedServers sharedServers, Facilities facilities) {
        this.children = children;
        this.sharedServers = sharedServers;
        this.facilities = facilities;
        this.options = facilities.options();
        facilities.timers().every(options.idleTimeout().dividedBy(4), this::closeIdle);
        facilities.budget().whenSessionsHoldTooMuch(this::closeLongestAbandoned);
    }

    /** Opens a session that is not initialized yet, or throws a {@link Refusal}. An abandoned one may make room. */
    public Session open(User user) {
        Optional<Session> displaced;
        Session session;
        synchronized (this) {
            displaced = makeRoomFor(user);
            displaced.ifPresent(this::forget);
            session = create(user);
            byId.put(session.id(), session);
            countByOwner.merge(user.identity(), 1, Integer::sum);
        }
        displaced.ifPresent(abandoned -> close(abandoned, "it is abandoned, and its place is needed (abandonedAfter)"));
        return session;
    }

    /** Empty also if the session is somebody else's, so that nobody can learn which ids exist. */
    public Optional<Session> find(String id, User user) {
        Session session = byId.get(id);
        if (session == null || !session.identity().owner().equals(user.identity()) || session.hasEnded()) {
            return Optional.empty();
        }
        sharedServers.updatePrincipal(user);
        return Optional.of(session);
    }

    public void closeAll() {
        byId.values().forEach(Session::close);
    }

    public List<BridgeStatus.Session> status() {
        return byId.values().stream()
                .map(Session::status)
                .sorted(Comparator.comparingLong(BridgeStatus.Session::number))
                .toList();
    }

    /** Returns the session that has to go, if a limit is reached. */
    private Optional<Session> makeRoomFor(User user) {
        Object owner = user.identity();
        int perPrincipal = options.maxSessionsPerPrincipal();
        if (user.principal().isPresent() && countByOwner.getOrDefault(owner, 0) >= perPrincipal) {
            String why = "This user has reached the limit of " + perPrincipal + " sessions (maxSessionsPerPrincipal)";
            return Optional.of(
                    longestAbandoned(session -> session.identity().owner().equals(owner))
                            .orElseThrow(() -> new Refusal(Reason.MAX_SESSIONS_PER_PRINCIPAL, why)));
        }
        if (byId.size() >= options.maxSessions()) {
            String why = "The limit of " + options.maxSessions() + " sessions is reached (maxSessions)";
            return Optional.of(
                    longestAbandoned(session -> true).orElseThrow(() -> new Refusal(Reason.MAX_SESSIONS, why)));
        }
        return Optional.empty();
    }

    private Optional<Session> longestAbandoned(Predicate<Session> among) {
        return byId.values().stream()
                .filter(among)
                .filter(session -> session.activity().isAbandoned())
                .max(Comparator.comparing(session -> session.activity().abandonedFor()));
    }

    private Session create(User user) {
        Session.Identity identity = new Session.Identity(newId(), ++lastNumber, user.identity(), user.name());
        if (options.isolation() != Isolation.SESSION) {
            SharedServer shared = sharedServers.of(user);
            return new Session(
                    identity,
                    shared.activity().newSession(),
                    (client, endSession) -> shared.newSession(client),
                    this::forget,
                    facilities);
        }
        Activity activity = new Activity(options);
        Tenant tenant = new Tenant(Tenant.Kind.SESSION, "child of session " + lastNumber, user::principal, activity);
        return new Session(
                identity,
                activity,
                (client, endSession) -> new OwnChild(children, tenant, client, endSession, facilities),
                this::forget,
                facilities);
    }

    private synchronized void forget(Session session) {
        if (byId.remove(session.id()) != null) {
            countByOwner.computeIfPresent(session.identity().owner(), (owner, count) -> count > 1 ? count - 1 : null);
        }
    }

    private boolean closeLongestAbandoned() {
        Optional<Session> abandoned = longestAbandoned(session -> true);
        abandoned.ifPresent(session -> close(session, "it is abandoned, and its memory is needed (abandonedAfter)"));
        return abandoned.isPresent();
    }

    private void closeIdle() {
        for (Session session : byId.values()) {
            if (session.activity().isIdle()) {
                close(session, "it is unused (idleTimeout)");
            }
        }
    }

    /** The end of a session matters to an operator when a process ends with it. */
    private void close(Session session, String why) {
        if (options.isolation() == Isolation.SESSION) {
            facilities
                    .log()
                    .info(
                            "Closing session {} and its child: {}",
                            session.identity().number(),
                            why);
        } else {
            facilities.log().debug("Closing session {}: {}", session.identity().number(), why);
        }
        session.close();
    }

    private String newId() {
        byte[] bytes = new byte[ID_BYTES];
        random.nextBytes(bytes);
        return Base64.getUrlEncoder().encodeToString(bytes);
    }

    /** Ids are drawn on an event loop. The default generator reads a file each time; this one only to seed itself. */
    private static SecureRandom seededRandom() {
        SecureRandom random;
        try {
            random = SecureRandom.getInstance("DRBG");
        } catch (NoSuchAlgorithmException onlyOtherProviders) {
            random = new SecureRandom();
        }
        random.nextBytes(new byte[1]);
        return random;
    }
}
