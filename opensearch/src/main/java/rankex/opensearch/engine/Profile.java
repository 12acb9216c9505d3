package rankex.opensearch.engine;

import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import rankex.opensearch.Json;

/** A compiled rank profile. */
public final class Profile extends Shared {
  /** An attribute that the profile reads; see rankex_shard_profile_describe. */
  public record Field(String name, String type, List<String> sources) {}

  /** A feature that the search must supply. */
  public record Feature(String name, String type) {}

  public static final int WITH_FEATURES = 1;
  public static final int WITH_EXPLANATION = 2;
  public static final int WITH_RECORD = 4;

  private final Map<String, Object> description;
  private final List<Field> fields;
  private final List<Feature> features;

  Profile(Engine engine, long handle) {
    super("rankex profile", engine, handle);
    description = Json.parse(Native.describe(handle));
    fields =
        Json.objects(description.get("fields")).stream()
            .map(
                field ->
                    new Field(
                        (String) field.get("name"),
                        (String) field.get("type"),
                        Json.strings(field.get("sources"))))
            .toList();
    features =
        Json.objects(description.get("features")).stream()
            .map(feature -> new Feature((String) feature.get("name"), (String) feature.get("type")))
            .toList();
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

  /** The first two phases. The window has the values of the fields, and then of the features. */
  public Ranking rank(
      String body, int hits, Interrupt interrupt, int documents, Window window, int flags) {
    return call(
        () ->
            Native.rankWindow(
                handle,
                Native.bytes(body),
                hits,
                interrupt,
                documents,
                window.handle(),
                window.layout(),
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
