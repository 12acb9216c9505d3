package rankex.opensearch;

import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;

/** What a node has done since it started, for the stats route. */
public final class Counters {
  /** docs/opensearch-reference.md says what each counts. */
  public enum Name {
    WINDOWS,
    DOCUMENTS,
    GATHER_NANOS,
    RANK_NANOS,
    SOURCE_READS,
    GLOBAL_PHASES,
    FAILURES,
    TIMEOUTS,
    CANCELLATIONS,
    LOADS
  }

  private final Map<Name, LongAdder> counts = new EnumMap<>(Name.class);

  Counters() {
    for (Name name : Name.values()) {
      counts.put(name, new LongAdder());
    }
  }

  public void add(Name name, long amount) {
    counts.get(name).add(amount);
  }

  public Map<String, Object> toMap() {
    Map<String, Object> map = new LinkedHashMap<>();
    counts.forEach((name, count) -> map.put(name.name().toLowerCase(Locale.ROOT), count.sum()));
    return map;
  }
}
