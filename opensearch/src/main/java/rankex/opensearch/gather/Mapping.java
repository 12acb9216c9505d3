package rankex.opensearch.gather;

import java.util.Map;
import java.util.Set;
import org.opensearch.core.common.Strings;
import org.opensearch.core.xcontent.MediaTypeRegistry;
import org.opensearch.index.mapper.DerivedFieldType;
import org.opensearch.index.mapper.MappedFieldType;
import org.opensearch.index.mapper.Mapper;
import org.opensearch.index.mapper.MapperService;
import org.opensearch.index.mapper.ObjectMapper;
import org.opensearch.index.mapper.SourceFieldMapper;
import org.opensearch.index.query.QueryShardContext;
import rankex.opensearch.Json;
import rankex.opensearch.field.SourceFilter;

/** What an index's mapping says about where a field's values are. */
public final class Mapping {
  private final QueryShardContext shard;
  private final MapperService mappers;

  public Mapping(QueryShardContext shard) {
    this.shard = shard;
    this.mappers = shard.getMapperService();
  }

  /** What an alias points to, and the search's own derived fields too. Null for an object. */
  public MappedFieldType find(String name) {
    MappedFieldType mapped = mappers.fieldType(name);
    if (mapped == null || mapped.unwrap() instanceof DerivedFieldType) {
      mapped = shard.resolveDerivedFieldType(name);
    }
    return mapped == null ? null : mapped.unwrap();
  }

  boolean has(String name) {
    return find(name) != null || mappers.getObjectMapper(name) != null;
  }

  /** Its doc values then belong to other documents than the hit. */
  boolean isNested(String name) {
    for (int dot = name.indexOf('.'); dot >= 0; dot = name.indexOf('.', dot + 1)) {
      ObjectMapper parent = mappers.getObjectMapper(name.substring(0, dot));
      if (parent != null && parent.nested().isNested()) {
        return true;
      }
    }
    return false;
  }

  /** Whether a keyword's doc values may differ from what was fed. */
  boolean changesKeywords(String name) {
    Map<String, Object> options = optionsOf(name);
    return options.containsKey("normalizer") || options.containsKey("ignore_above");
  }

  /** The field's own part of the mapping. */
  Map<String, Object> optionsOf(String name) {
    Mapper mapper = mapperOf(name);
    String json = Strings.toString(MediaTypeRegistry.JSON, mapper);
    return Json.object(Json.object(Json.parseValue(json)).get(mapper.simpleName()));
  }

  /** Where _source has the field: also under its parent, or under the fields that it copies. */
  Set<String> sourcePaths(String name) {
    return mapperOf(name) == null ? Set.of(name) : mappers.sourcePath(name);
  }

  /** Why _source does not have the field as it was fed; null if it has. */
  String whyNotInSource(String name) {
    SourceFieldMapper source = mappers.documentMapper().sourceMapper();
    SourceFilter filter = new SourceFilter(source.getIncludes(), source.getExcludes());
    Set<String> paths = sourcePaths(name);
    // What fields are copied to need not be fed itself, and is often left out.
    boolean isKept =
        paths.stream()
            .allMatch(path -> filter.keeps(path) || (path.equals(name) && paths.size() > 1));
    if (!source.enabled() || !isKept) {
      return "is left out of _source";
    }
    // Text is stored as it is. The rest comes from doc values, sorted and rounded.
    boolean isText =
        paths.stream()
            .map(this::find)
            .allMatch(one -> one != null && one.typeName().equals("text"));
    return shard.getIndexSettings().isDerivedSourceEnabled() && !isText
        ? "has a derived _source"
        : null;
  }

  IllegalArgumentException refusal(String name, String fault) {
    return new IllegalArgumentException(
        "the field [" + name + "] of the index [" + shard.index().getName() + "] " + fault);
  }

  void expectOne(String name, int count) {
    if (count > 1) {
      throw refusal(
          name, "has " + count + " values in one document, but the schema has a single one");
    }
  }

  private Mapper mapperOf(String name) {
    return mappers.documentMapper().mappers().getMapper(name);
  }
}
