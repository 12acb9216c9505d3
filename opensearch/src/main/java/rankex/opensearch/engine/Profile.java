package rankex.opensearch.engine;

import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import rankex.opensearch.Json;

/** A compiled rank profile. */
public final class Profile extends Shared {
  /** An attribute that the profile reads; see rankex_shard_profile_describe. */
  public record Field(String name, String type, List<Source> sources, String distanceMetric) {
    private static Field of(Map<String, Object> json) {
      List<String> names = Json.strings(json.get("sources"));
      List<?> types = (List<?>) json.get("source_types");
      return new Field(
          (String) json.get("name"),
          (String) json.get("type"),
          IntStream.range(0, names.size())
              .mapToObj(i -> new Source(names.get(i), types.get(i)))
              .toList(),
          (String) json.get("distance_metric"));
    }
  }

  /**
   * A fed field that an attribute is made from.
   *
   * @param type a name, a list of the elements' type, or a map of the members' types
   */
  public record Source(String name, Object type) {}

  /**
   * A feature that the search must supply.
   *
   * @param bm25 its settings, if it is that of a field of text; otherwise null
   * @param definition its entry in the feature set of an LTR model; otherwise null
   */
  public record Feature(
      String name, String type, Map<String, Object> bm25, Map<String, Object> definition) {
    private static Feature of(Map<String, Object> json) {
      return new Feature(
          (String) json.get("name"),
          (String) json.get("type"),
          Json.object(json.get("bm25")),
          Json.object(json.get("definition")));
    }
  }

  public static final int WITH_FEATURES = 1;
  public static final int WITH_EXPLANATION = 2;
  public static final int WITH_RECORD = 4;

  private final Map<String, Object> description;
  private final List<Field> fields;
  private final List<Feature> features;

  Profile(Engine engine, long handle) {
    super("rankex profile", engine, handle);
    description = Json.parse(Native.describe(handle));
    fields = Json.objects(description.get("fields")).stream().map(Field::of).toList();
    features = Json.objects(description.get("features")).stream().map(Feature::of).toList();
  }

  public Map<String, Object> description() {
    return description;
  }

  public List<Field> fields() {
    return fields;
  }

  public List<Feature> features() {
    return features;
  }

  public boolean hasGlobalPhase() {
    return (Boolean) description.get("global_phase");
  }

  /** The first two phases. Whenever they need values, the gatherer fills the window. */
  public Ranking rank(
      String body,
      int hits,
      Interrupt interrupt,
      int documents,
      Window window,
      Window.Gatherer gatherer,
      int flags) {
    return call(
        () ->
            Native.rankWindow(
                handle,
                Native.bytes(body),
                hits,
                interrupt,
                documents,
                window.handle(),
                gatherer,
                flags));
  }

  public long globalDepth(String body) {
    return call(() -> Native.globalDepth(handle, Native.bytes(body)));
  }

  public Ranking rankGlobally(String body, int hits, Interrupt interrupt, byte[][] records) {
    return call(() -> Native.rankRecords(handle, Native.bytes(body), hits, interrupt, records));
  }

  private <T> T call(Supplier<T> work) {
    return engine.call("ranking", work);
  }

  void trim() {
    Native.trim(handle);
  }

  @Override
  void free() {
    Native.freeProfile(handle);
  }
}
