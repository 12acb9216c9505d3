package rankex.opensearch.field;

import java.util.Collection;
import java.util.Map;
import org.opensearch.common.xcontent.support.XContentMapValues;

/** The includes and excludes of a mapping's or a request's _source. */
public record SourceFilter(Collection<String> includes, Collection<String> excludes) {
  /** Whether it keeps all of a field. */
  public boolean keeps(String name) {
    if (includes.isEmpty() && excludes.isEmpty()) {
      return true;
    }
    Map<String, Object> kept =
        XContentMapValues.filter(
            Map.of(name, 0), includes.toArray(String[]::new), excludes.toArray(String[]::new));
    return !kept.isEmpty() && excludes.stream().noneMatch(part -> part.startsWith(name + "."));
  }
}
