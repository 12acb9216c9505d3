package rankex.opensearch.engine;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The files of an application, and the profiles that have been compiled from them. */
public final class Application extends Shared {
  /** How many profiles are kept whose first phase a search has replaced. */
  private static final int KEPT_VARIANTS = 16;

  private record Key(String profile, String expression) {}

  private final List<String> names = new ArrayList<>();

  /** In the order of their last use. */
  private final Map<Key, Profile> compiled = new LinkedHashMap<>(16, 0.75f, true);

  private Application(Engine engine, long handle) {
    super("rankex application", engine, handle);
    for (byte[] name; (name = Native.profileName(handle, names.size())) != null; ) {
      names.add(Native.text(name));
    }
  }

  /** Reads the schemas. The application can read no file but these. */
  public static Application load(Engine engine, Map<String, byte[]> files) {
    byte[][] paths = files.keySet().stream().map(Native::bytes).toArray(byte[][]::new);
    byte[][] contents = files.values().toArray(byte[][]::new);
    return new Application(
        engine,
        engine.call(
            "an application", () -> Native.loadApplication(paths, contents, engine.limits)));
  }

  /** Compiles every profile, and describes each. */
  public List<Map<String, Object>> compileAll() {
    List<Map<String, Object>> descriptions = new ArrayList<>();
    for (String name : names) {
      try (Profile profile = profile(name, "", Interrupt.NEVER)) {
        descriptions.add(profile.description());
      } catch (IllegalArgumentException e) {
        throw new IllegalArgumentException("rank profile " + name + ": " + e.getMessage());
      }
    }
    return descriptions;
  }

  /** For the caller to close. An expression, unless empty, replaces the first phase's. */
  public Profile profile(String name, String expression, Interrupt interrupt) {
    Profile ready = readyProfile(name, expression);
    if (ready != null) {
      return ready;
    }
    // Without the lock, so that other searches go on meanwhile.
    Profile profile =
        new Profile(
            engine,
            engine.call(
                "a rank profile",
                () ->
                    Native.compile(
                        handle, Native.bytes(name), Native.bytes(expression), interrupt)));
    keep(key(name, expression), profile);
    return profile;
  }

  /** The same if it needs no compiling, and otherwise null. */
  public synchronized Profile readyProfile(String name, String expression) {
    Profile profile = compiled.get(key(name, expression));
    if (profile != null) {
      profile.incRef();
    }
    return profile;
  }

  /** Frees the working memory that earlier searches have left for later ones. */
  public synchronized void trim() {
    compiled.values().forEach(Profile::trim);
    dropVariantsBeyond(0);
    engine.report();
  }

  /** With the schema's name where that leaves no doubt, so that a profile is compiled once. */
  private Key key(String name, String expression) {
    String suffix = "." + name;
    List<String> matches =
        names.stream()
            .filter(
                full ->
                    full.endsWith(suffix) && full.indexOf('.') == full.length() - suffix.length())
            .toList();
    return new Key(
        matches.size() == 1 && !names.contains(name) ? matches.getFirst() : name, expression);
  }

  private synchronized void keep(Key key, Profile profile) {
    if (compiled.putIfAbsent(key, profile) == null) {
      profile.incRef();
    }
    dropVariantsBeyond(KEPT_VARIANTS);
  }

  private void dropVariantsBeyond(int kept) {
    compiled.keySet().stream()
        .filter(key -> !key.expression().isEmpty())
        .toList()
        .reversed()
        .stream()
        .skip(kept)
        .forEach(key -> compiled.remove(key).close());
  }

  @Override
  synchronized void free() {
    compiled.values().forEach(Profile::close);
    Native.freeApplication(handle);
  }
}
