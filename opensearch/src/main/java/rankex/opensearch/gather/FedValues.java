package rankex.opensearch.gather;

import java.io.IOException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.lucene.index.StoredFields;
import org.opensearch.common.collect.Tuple;
import org.opensearch.common.geo.GeoPoint;
import org.opensearch.common.geo.GeoUtils;
import org.opensearch.index.fieldvisitor.FieldsVisitor;
import org.opensearch.index.mapper.DateFieldMapper;
import org.opensearch.index.mapper.DateFieldMapper.DateFieldType;
import org.opensearch.index.mapper.DerivedFieldType;
import org.opensearch.index.mapper.DerivedFieldValueFetcher;
import org.opensearch.index.mapper.MappedFieldType;
import org.opensearch.index.query.QueryShardContext;
import org.opensearch.search.lookup.SourceLookup;
import rankex.opensearch.Json;
import rankex.opensearch.engine.Profile;
import rankex.opensearch.engine.Window;

/** Reads values from _source or from a derived field's script, and spells them as a feed would. */
final class FedValues {
  private record Found(String path, Object value) {}

  private final QueryShardContext shard;
  private final Mapping mapping;
  private final Set<String> paths = new HashSet<>();

  /** By document, what lies under any of the paths, in the order of its _source. */
  private final Map<Integer, List<Found>> sources = new HashMap<>();

  private int reads;

  FedValues(QueryShardContext shard, Mapping mapping) {
    this.shard = shard;
    this.mapping = mapping;
  }

  static long ticksPerSecond(DateFieldType date) {
    return date.resolution() == DateFieldMapper.Resolution.NANOSECONDS ? 1_000_000_000 : 1000;
  }

  static Map<String, Object> position(double latitude, double longitude) {
    return Map.of("lat", latitude, "lng", longitude);
  }

  int reads() {
    return reads;
  }

  void forget() {
    sources.clear();
  }

  /** The field `name` of the index. To be called for all fields before any is read. */
  Values.Source ofSource(Profile.Source source, String name) {
    Set<String> own = mapping.sourcePaths(name);
    paths.addAll(own);
    return segment -> {
      StoredFields stored = segment.reader().storedFields();
      return (doc, hit, window) -> {
        if (!sources.containsKey(hit.doc)) {
          sources.put(hit.doc, read(stored, doc));
        }
        List<Object> values =
            sources.get(hit.doc).stream()
                .filter(found -> own.contains(found.path))
                .map(Found::value)
                .toList();
        return add(source, combine(values, source.type(), name), window);
      };
    };
  }

  Values.Source ofScript(Profile.Source source, DerivedFieldType derived) {
    DerivedFieldValueFetcher script = derived.valueFetcher(shard, shard.lookup(), null);
    SourceLookup place = new SourceLookup();
    boolean isList = source.type() instanceof List;
    Object element = isList ? ((List<?>) source.type()).getFirst() : source.type();
    return segment -> {
      script.setNextReader(segment);
      return (doc, hit, window) -> {
        place.setSegmentAndDocument(segment, doc);
        List<Object> values =
            script.fetchValuesInternal(place).stream()
                .map(value -> emitted(value, derived, element))
                .toList();
        return add(source, isList ? values : single(values, source.name()), window);
      };
    };
  }

  private static Object emitted(Object value, DerivedFieldType derived, Object type) {
    if (value instanceof Tuple<?, ?> point) {
      return position((Double) point.v1(), (Double) point.v2());
    }
    return derived.getType().equals("date") && value instanceof Long millis
        ? seconds(millis, 1000, type)
        : value;
  }

  private static boolean add(Profile.Source source, Object value, Window window)
      throws IOException {
    if (value != null) {
      window.addSized(Json.print(Map.of(source.name(), value)).toBytesRef());
    }
    return value != null;
  }

  private List<Found> read(StoredFields stored, int doc) throws IOException {
    reads++;
    FieldsVisitor visitor = new FieldsVisitor(true);
    stored.document(doc, visitor);
    List<Found> found = new ArrayList<>();
    if (visitor.source() != null) {
      find(Json.parseAny(visitor.source()), "", found);
    }
    return found;
  }

  /** A path leads through lists of objects, and a key may hold several of its steps. */
  private void find(Object within, String prefix, List<Found> found) {
    if (within instanceof List<?> objects) {
      objects.forEach(object -> find(object, prefix, found));
    } else if (within instanceof Map<?, ?> object) {
      object.forEach(
          (key, value) -> {
            String path = prefix + key;
            if (value != null && paths.contains(path)) {
              found.add(new Found(path, value));
            }
            String deeper = path + ".";
            if (paths.stream().anyMatch(wanted -> wanted.startsWith(deeper))) {
              find(value, deeper, found);
            }
          });
    }
  }

  /** To OpenSearch a value and a list of it are the same, and lists from several places are one. */
  private Object combine(List<Object> found, Object type, String name) {
    Object element = type instanceof List<?> list ? list.getFirst() : type;
    List<Object> values = new ArrayList<>();
    found.forEach(value -> flatten(value, element, type instanceof List, values));
    values.replaceAll(value -> value == null ? null : convert(value, element, name));
    if (type instanceof List) {
      return found.isEmpty() ? null : values;
    }
    values.removeIf(value -> value == null);
    return single(values, name);
  }

  private Object single(List<Object> values, String name) {
    mapping.expectOne(name, values.size());
    return values.isEmpty() ? null : values.getFirst();
  }

  private static void flatten(Object value, Object element, boolean isList, List<Object> values) {
    if (!(value instanceof List<?> parts) || (isPosition(element) && isCoordinates(parts))) {
      values.add(value);
    } else if (!isWrittenAsList(element)) {
      parts.forEach(part -> flatten(part, element, false, values));
    } else if (isList) {
      values.addAll(parts);
    } else {
      values.add(value);
    }
  }

  private static boolean isWrittenAsList(Object type) {
    return type instanceof List
        || (type instanceof String name && (name.isEmpty() || name.startsWith("tensor")));
  }

  private static boolean isPosition(Object type) {
    return type.equals("position");
  }

  private static boolean isCoordinates(List<?> parts) {
    return !parts.isEmpty() && parts.getFirst() instanceof Number;
  }

  /** Dates and points have forms of OpenSearch's own, also as the members of a struct. */
  private Object convert(Object value, Object type, String name) {
    if (type instanceof Map<?, ?> members && value instanceof Map<?, ?> object) {
      Map<Object, Object> converted = new LinkedHashMap<>(object);
      converted.replaceAll(
          (key, member) ->
              member != null && members.containsKey(key)
                  ? combine(List.of(member), members.get(key), name + "." + key)
                  : member);
      return converted;
    }
    if (type instanceof List) {
      return combine(List.of(value), type, name);
    }
    MappedFieldType mapped = mapping.find(name);
    try {
      if (mapped instanceof DateFieldType date && !type.equals("string")) {
        return seconds(date.parse(value.toString()), ticksPerSecond(date), type);
      }
      if (mapped != null && mapped.typeName().equals("geo_point") && isPosition(type)) {
        GeoPoint point = GeoUtils.parseGeoPoint(value, true);
        return position(point.lat(), point.lon());
      }
    } catch (RuntimeException e) { // The mapping may ignore what is malformed.
      throw mapping.refusal(name, "has a malformed value: " + e.getMessage());
    }
    return value;
  }

  private static Object seconds(long time, long ticksPerSecond, Object type) {
    if (type.equals("long")) {
      return Math.floorDiv(time, ticksPerSecond);
    }
    return seconds(time, ticksPerSecond);
  }

  static double seconds(long time, long ticksPerSecond) {
    // Nanoseconds have more digits than a double.
    return ticksPerSecond == 1000 ? time / 1e3 : BigDecimal.valueOf(time, 9).doubleValue();
  }
}
