package rankex.opensearch.deploy;

import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.opensearch.ResourceNotFoundException;
import org.opensearch.cluster.AbstractNamedDiffable;
import org.opensearch.cluster.ClusterState;
import org.opensearch.cluster.NamedDiff;
import org.opensearch.cluster.metadata.Metadata;
import org.opensearch.core.common.io.stream.StreamInput;
import org.opensearch.core.common.io.stream.StreamOutput;
import org.opensearch.core.xcontent.XContentBuilder;
import rankex.opensearch.Json;

/**
 * The cluster's applications and their versions. It is part of the cluster state, so it changes at
 * one stroke, outlasts restarts, and is at hand on every node. Immutable.
 */
public final class Catalog extends AbstractNamedDiffable<Metadata.Custom>
    implements Metadata.Custom {
  public static final String TYPE = "rankex";
  private static final int FORMAT = 1;
  private static final Catalog EMPTY = new Catalog(Map.of());

  /** An application's versions, oldest first, and the number of the one in service. */
  record Entry(int active, List<Version> versions) {
    Map<String, Object> toMap() {
      return Map.of("active", active, "versions", versions.stream().map(Version::toMap).toList());
    }
  }

  private final Map<String, Entry> applications;

  private Catalog(Map<String, Entry> applications) {
    this.applications = applications;
  }

  public static Catalog of(ClusterState state) {
    Catalog catalog = state.metadata().custom(TYPE);
    return catalog != null ? catalog : EMPTY;
  }

  /** An empty one leaves no trace, which would keep a node without the plugin from joining. */
  Metadata.Builder storedIn(Metadata metadata) {
    Metadata.Builder builder = Metadata.builder(metadata);
    return applications.isEmpty() ? builder.removeCustom(TYPE) : builder.putCustom(TYPE, this);
  }

  public static Catalog fromMap(Map<String, Object> map) {
    if (!Integer.valueOf(FORMAT).equals(map.get("format"))) {
      throw new IllegalStateException(
          "rankex's catalog has the format " + map.get("format") + ", which needs a later plugin");
    }
    Map<String, Entry> applications = new TreeMap<>();
    for (Map.Entry<String, Object> named : Json.object(map.get("applications")).entrySet()) {
      Map<String, Object> entry = Json.object(named.getValue());
      List<Version> versions =
          Json.objects(entry.get("versions")).stream().map(Version::fromMap).toList();
      applications.put(named.getKey(), new Entry((Integer) entry.get("active"), versions));
    }
    return new Catalog(applications);
  }

  public static NamedDiff<Metadata.Custom> readDiff(StreamInput in) throws IOException {
    return readDiffFrom(Metadata.Custom.class, TYPE, in);
  }

  Entry entry(String name) {
    Entry entry = applications.get(name);
    if (entry == null) {
      throw new ResourceNotFoundException(
          "there is no rankex application [{}]; there are {}", name, applications.keySet());
    }
    return entry;
  }

  /** The version with this number, or for 0 the one in service. */
  public Version version(String name, int number) {
    Entry entry = entry(name);
    int wanted = number == 0 ? entry.active() : number;
    return entry.versions().stream()
        .filter(version -> version.number() == wanted)
        .findAny()
        .orElseThrow(
            () ->
                new ResourceNotFoundException(
                    "the rankex application [{}] has no version {}; it has {}",
                    name,
                    wanted,
                    entry.versions().stream().map(Version::number).toList()));
  }

  /** The newest version that is older than the one in service. */
  Version previous(String name) {
    Entry entry = entry(name);
    return entry.versions().reversed().stream()
        .filter(version -> version.number() < entry.active())
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "the rankex application ["
                        + name
                        + "] has no version before "
                        + entry.active()));
  }

  Set<Version> versions() {
    return applications.values().stream()
        .flatMap(entry -> entry.versions().stream())
        .collect(Collectors.toSet());
  }

  Set<Version> versionsInService() {
    return applications.keySet().stream().map(name -> version(name, 0)).collect(Collectors.toSet());
  }

  /** Puts a new version into service. Old ones go, but never the one that it replaces. */
  Catalog withVersion(String name, Version version, int kept) {
    Entry before = applications.getOrDefault(name, new Entry(0, List.of()));
    List<Version> versions = new ArrayList<>(before.versions());
    if (versions.stream().anyMatch(known -> known.id().equals(version.id()))) {
      return this; // A new cluster manager has been asked again.
    }
    int number = versions.isEmpty() ? 1 : versions.getLast().number() + 1;
    versions.add(version.numbered(number));
    while (versions.size() > kept) {
      versions.remove(versions.getFirst().number() == before.active() ? 1 : 0);
    }
    return with(name, new Entry(number, List.copyOf(versions)));
  }

  Catalog withActive(String name, int number) {
    return with(name, new Entry(version(name, number).number(), entry(name).versions()));
  }

  Catalog without(String name) {
    Map<String, Entry> changed = new TreeMap<>(applications);
    changed.remove(name, entry(name));
    return new Catalog(changed);
  }

  private Catalog with(String name, Entry entry) {
    Map<String, Entry> changed = new TreeMap<>(applications);
    changed.put(name, entry);
    return new Catalog(changed);
  }

  Map<String, Object> describe() {
    Map<String, Object> all = new TreeMap<>();
    applications.forEach((name, entry) -> all.put(name, entry.toMap()));
    return all;
  }

  private Map<String, Object> toMap() {
    return Map.of("format", FORMAT, "applications", describe());
  }

  @Override
  public EnumSet<Metadata.XContentContext> context() {
    return Metadata.ALL_CONTEXTS;
  }

  @Override
  public String getWriteableName() {
    return TYPE;
  }

  @Override
  public org.opensearch.Version getMinimalSupportedVersion() {
    return org.opensearch.Version.V_3_5_0;
  }

  @Override
  public void writeTo(StreamOutput out) throws IOException {
    out.writeMap(toMap());
  }

  @Override
  public XContentBuilder toXContent(XContentBuilder builder, Params params) throws IOException {
    return builder.mapContents(toMap());
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Catalog catalog && applications.equals(catalog.applications);
  }

  @Override
  public int hashCode() {
    return applications.hashCode();
  }
}
