package rankex.opensearch.search;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.lucene.index.BinaryDocValues;
import org.apache.lucene.index.DocValues;
import org.apache.lucene.index.LeafReaderContext;
import org.apache.lucene.index.SortedNumericDocValues;
import org.apache.lucene.index.SortedSetDocValues;
import org.apache.lucene.util.BytesRef;
import org.opensearch.common.logging.HeaderWarning;
import org.opensearch.common.xcontent.json.JsonXContent;
import org.opensearch.common.xcontent.support.XContentMapValues;
import org.opensearch.core.common.Strings;
import org.opensearch.core.common.bytes.BytesReference;
import org.opensearch.core.xcontent.MediaTypeRegistry;
import org.opensearch.index.fielddata.IndexNumericFieldData;
import org.opensearch.index.fielddata.SortedNumericDoubleValues;
import org.opensearch.index.mapper.MappedFieldType;
import org.opensearch.index.mapper.MapperService;
import org.opensearch.index.mapper.SourceFieldMapper;
import org.opensearch.index.query.QueryShardContext;
import org.opensearch.search.lookup.SourceLookup;
import rankex.opensearch.engine.Profile;
import rankex.opensearch.engine.Window;
import rankex.opensearch.field.TensorFieldMapper;

/**
 * The attributes of one window. They come from doc values where those hold exactly what was fed,
 * and otherwise from _source, which is as right and far slower: doc values sort a list, and a
 * narrower type rounds a number.
 */
final class FieldValues {
  /** For each type of a schema, the mappings whose doc values lose nothing of it. */
  private static final Map<String, Set<String>> EXACT_MAPPINGS =
      Map.of(
          "bool", Set.of("boolean"),
          "long", Set.of("byte", "short", "integer", "long", "double"),
          "float", Set.of("float", "double"),
          "double", Set.of("double"),
          "string", Set.of("keyword"));

  private static final BytesRef NOTHING = new BytesRef();

  private final QueryShardContext shard;
  private final MapperService mappings;
  private final List<Profile.Field> fields;
  private final SourceLookup lookup = new SourceLookup();

  /** By document, what any of the fields may need of its _source. */
  private final Map<Integer, Map<String, Object>> sources = new HashMap<>();

  FieldValues(QueryShardContext shard, List<Profile.Field> fields) {
    this.shard = shard;
    this.mappings = shard.getMapperService();
    this.fields = fields;
  }

  int sourceReads() {
    return sources.size();
  }

  Values of(Profile.Field field) {
    MappedFieldType mapped = mappings.fieldType(field.name());
    if (mapped instanceof TensorFieldMapper.Type tensor && !field.type().isEmpty()) {
      if (!tensor.tensorType().equals(field.type())) {
        throw refusal(
            field.name(), "is " + tensor.tensorType() + ", but the schema has " + field.type());
      }
      return tensors(tensor.name());
    }
    if (mapped == null || !isExact(field, mapped)) {
      return fromSource(field);
    }
    if (field.type().equals("string")) {
      return strings(mapped.name());
    }
    boolean isWhole = field.type().equals("long") && !mapped.typeName().equals("double");
    return isWhole ? integers(mapped) : numbers(mapped);
  }

  private boolean isExact(Profile.Field field, MappedFieldType mapped) {
    if (!mapped.hasDocValues()
        || !EXACT_MAPPINGS.getOrDefault(field.type(), Set.of()).contains(mapped.typeName())) {
      return false;
    }
    if (!field.type().equals("string")) {
      return true;
    }
    String mapping =
        Strings.toString(
            MediaTypeRegistry.JSON, mappings.documentMapper().mappers().getMapper(mapped.name()));
    return !mapping.contains("\"normalizer\"") && !mapping.contains("\"ignore_above\"");
  }

  private static Values tensors(String name) {
    return new Values(
        Window.Form.TENSORS,
        segment -> {
          BinaryDocValues values = DocValues.getBinary(segment.reader(), name);
          return (doc, hit, window) ->
              window.addTensor(values.advanceExact(doc) ? values.binaryValue() : NOTHING);
        });
  }

  private Values numbers(MappedFieldType mapped) {
    IndexNumericFieldData data = shard.getForField(mapped);
    return new Values(
        Window.Form.NUMBERS,
        segment -> {
          SortedNumericDoubleValues values = data.load(segment).getDoubleValues();
          return (doc, hit, window) -> {
            boolean isSet = values.advanceExact(doc);
            expectOne(mapped.name(), isSet ? values.docValueCount() : 0);
            window.addNumber(isSet ? values.nextValue() : Double.NaN);
          };
        });
  }

  private Values integers(MappedFieldType mapped) {
    IndexNumericFieldData data = shard.getForField(mapped);
    return new Values(
        Window.Form.INTEGERS,
        segment -> {
          SortedNumericDocValues values = data.load(segment).getLongValues();
          return (doc, hit, window) -> {
            boolean isSet = values.advanceExact(doc);
            expectOne(mapped.name(), isSet ? values.docValueCount() : 0);
            window.addInteger(isSet ? values.nextValue() : Long.MIN_VALUE);
          };
        });
  }

  private Values strings(String mappedName) {
    return new Values(
        Window.Form.STRINGS,
        segment -> {
          SortedSetDocValues values = DocValues.getSortedSet(segment.reader(), mappedName);
          Map<Long, BytesRef> known = new HashMap<>();
          return (doc, hit, window) -> {
            if (!values.advanceExact(doc)) {
              window.addSized(NOTHING);
              return;
            }
            expectOne(mappedName, values.docValueCount());
            long term = values.nextOrd();
            if (!known.containsKey(term)) {
              known.put(term, BytesRef.deepCopyOf(values.lookupOrd(term)));
            }
            window.addSized(known.get(term));
          };
        });
  }

  private Values fromSource(Profile.Field field) {
    List<String> names =
        field.sources().stream()
            .filter(
                name -> mappings.fieldType(name) != null || mappings.getObjectMapper(name) != null)
            .toList();
    if (names.isEmpty()) {
      throw refusal(field.name(), "is not in the mapping");
    }
    for (String name : names) {
      if (!isInSource(name)) {
        throw refusal(
            name,
            "is left out of _source, and its mapping does not keep it exactly" + advice(field));
      }
    }
    if (!field.type().isEmpty()) {
      HeaderWarning.addWarning(
          "rankex reads [{}] from _source, which is slow{}", field.name(), advice(field));
    }
    return new Values(
        Window.Form.JSON,
        segment ->
            (doc, hit, window) -> {
              Map<String, Object> given =
                  new HashMap<>(sources.computeIfAbsent(hit.doc, key -> readSource(segment, doc)));
              given.keySet().retainAll(field.sources());
              window.addSized(
                  BytesReference.bytes(JsonXContent.contentBuilder().map(given)).toBytesRef());
            });
  }

  private boolean isInSource(String name) {
    SourceFieldMapper source = mappings.documentMapper().sourceMapper();
    // An alias or a multi-field has no value under its own name.
    if (!source.enabled()
        || (mappings.fieldType(name) != null && !mappings.sourcePath(name).contains(name))) {
      return false;
    }
    if (source.isComplete()) {
      return true;
    }
    String[] includes = source.getIncludes().toArray(String[]::new);
    String[] excludes = source.getExcludes().toArray(String[]::new);
    return !XContentMapValues.filter(Map.of(name, 0), includes, excludes).isEmpty();
  }

  private Map<String, Object> readSource(LeafReaderContext segment, int doc) {
    lookup.setSegmentAndDocument(segment, doc);
    Map<String, Object> kept = new HashMap<>();
    for (Profile.Field field : fields) {
      for (String name : field.sources()) {
        // A tensor in doc values is the bulk of most documents, and is not needed twice.
        if (!name.equals(field.name())
            || !(mappings.fieldType(name) instanceof TensorFieldMapper.Type)
            || field.type().isEmpty()) {
          kept.computeIfAbsent(name, key -> lookup.extractValue(name, null));
        }
      }
    }
    return kept;
  }

  private static String advice(Profile.Field field) {
    return switch (field.type()) {
      case "" -> "";
      case "bool" -> "; map it as boolean";
      case "string" -> "; map it as a plain keyword";
      case "long", "float", "double" -> "; map it as " + field.type();
      default -> "; map it as " + TensorFieldMapper.CONTENT_TYPE;
    };
  }

  private void expectOne(String name, int count) {
    if (count > 1) {
      throw refusal(
          name, "has " + count + " values in one document, but the schema has a single one");
    }
  }

  private IllegalArgumentException refusal(String name, String fault) {
    return new IllegalArgumentException(
        "the field [" + name + "] of the index [" + shard.index().getName() + "] " + fault);
  }
}
