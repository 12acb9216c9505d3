package rankex.opensearch.deploy;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.opensearch.cluster.ClusterChangedEvent;
import org.opensearch.cluster.ClusterStateListener;
import org.opensearch.common.lease.Releasable;
import org.opensearch.common.util.concurrent.KeyedLock;
import rankex.opensearch.Counters;
import rankex.opensearch.engine.Application;
import rankex.opensearch.engine.Engine;
import rankex.opensearch.engine.Interrupt;
import rankex.opensearch.engine.Profile;

/**
 * The applications that this node holds compiled. A version in service stays; any other is loaded
 * when a search asks for it, and goes when it has been idle for a while or is crowded out.
 */
public final class Applications implements ClusterStateListener {
  private static final int KEPT_OUT_OF_SERVICE = 4;
  private static final int KEPT_INLINE = 64;
  private static final long IDLE_NANOS = TimeUnit.MINUTES.toNanos(1);

  /** A version's id, or the text of the schema around an inline expression. */
  private record Key(String text, boolean isInline) {}

  private record Held(Application application, long lastUse) {}

  private final Engine engine;
  private final FileStore store;
  private final Counters counters;
  private final KeyedLock<Key> loading = new KeyedLock<>();

  /** In the order of their last use. */
  private final LinkedHashMap<Key, Held> held = new LinkedHashMap<>();

  private Set<Key> inService = Set.of();

  public Applications(Engine engine, FileStore store, Counters counters) {
    this.engine = engine;
    this.store = store;
    this.counters = counters;
    engine.onShortage(this::trim);
  }

  /** For the caller to close. May block while the version is loaded. */
  public Profile profile(Version version, String name, String expression, Interrupt interrupt) {
    try (Application application = open(version)) {
      return application.profile(name, expression, interrupt);
    }
  }

  /** The same if that need not wait, and otherwise null. */
  public Profile readyProfile(Version version, String name, String expression) {
    try (Application application = find(keyOf(version))) {
      return application != null ? application.readyProfile(name, expression) : null;
    }
  }

  /** An expression in the default profile of this schema. */
  public Profile inlineProfile(String schema, String expression, Interrupt interrupt) {
    Supplier<Application> load =
        () -> Application.load(engine, Map.of("schemas/index.sd", schema.getBytes(UTF_8)));
    try (Application application = open(new Key(schema, true), load)) {
      return application.profile("default", expression, interrupt);
    }
  }

  /** Gets a version ready before any search asks for it. */
  void load(Version version) {
    open(version).close();
  }

  /** Takes over a version that has just been compiled. */
  void adopt(Version version, Application application) {
    keep(keyOf(version), application);
  }

  synchronized void forget(Version version) {
    drop(keyOf(version));
  }

  synchronized int size() {
    return held.size();
  }

  /** To be called now and then. */
  public synchronized void dropIdle() {
    long now = System.nanoTime();
    for (Key key : spare()) {
      if (now - held.get(key).lastUse() > IDLE_NANOS) {
        drop(key);
      }
    }
  }

  @Override
  public void clusterChanged(ClusterChangedEvent event) {
    Catalog before = Catalog.of(event.previousState());
    Catalog after = Catalog.of(event.state());
    if (before.equals(after)) {
      return;
    }
    synchronized (this) {
      inService =
          after.versionsInService().stream().map(Applications::keyOf).collect(Collectors.toSet());
      Set<Version> remaining = after.versions();
      before.versions().stream().filter(old -> !remaining.contains(old)).forEach(this::forget);
    }
  }

  private static Key keyOf(Version version) {
    return new Key(version.id(), false);
  }

  private Application open(Version version) {
    return open(
        keyOf(version),
        () -> {
          counters.add(Counters.Name.LOADS, 1);
          try (Application application = Application.load(engine, store.read(version))) {
            application.compileAll();
            application.incRef();
            return application;
          }
        });
  }

  @SuppressWarnings("try")
  private Application open(Key key, Supplier<Application> load) {
    Application application = find(key);
    if (application != null) {
      return application;
    }
    try (Releasable lock = loading.acquire(key)) {
      application = find(key);
      if (application == null) {
        application = load.get();
        keep(key, application);
      }
      return application;
    }
  }

  private synchronized Application find(Key key) {
    Held found = held.get(key);
    if (found == null) {
      return null;
    }
    held.putLast(key, new Held(found.application(), System.nanoTime()));
    found.application().incRef();
    return found.application();
  }

  private synchronized void keep(Key key, Application application) {
    application.incRef();
    drop(key);
    held.put(key, new Held(application, System.nanoTime()));
    spare().reversed().stream()
        .filter(other -> other.isInline() == key.isInline())
        .skip(key.isInline() ? KEPT_INLINE : KEPT_OUT_OF_SERVICE)
        .forEach(this::drop);
  }

  private List<Key> spare() {
    List<Key> keys = new ArrayList<>(held.keySet());
    keys.removeAll(inService);
    return keys;
  }

  private void drop(Key key) {
    Held dropped = held.remove(key);
    if (dropped != null) {
      dropped.application().close();
    }
  }

  private synchronized void trim() {
    spare().forEach(this::drop);
    held.values().forEach(kept -> kept.application().trim());
  }
}
