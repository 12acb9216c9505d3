package rankex.opensearch.search;

import java.util.Map;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.opensearch.index.mapper.DerivedFieldType;
import org.opensearch.index.mapper.MappedFieldType;
import org.opensearch.index.query.QueryShardContext;
import rankex.opensearch.engine.Engine;
import rankex.opensearch.field.TensorFieldMapper;
import rankex.opensearch.gather.KnnVectors;
import rankex.opensearch.gather.Mapping;

/** The schema in which an inline expression runs: the index's fields, and the search's inputs. */
final class InlineSchema {
  private static final Pattern WORD = Pattern.compile("[A-Za-z_][A-Za-z0-9_.]*");
  private static final Pattern INPUT = Pattern.compile("(?:query\\()?(" + WORD + ")\\)?");

  /** The type at the start of a literal, or under "type". */
  private static final Pattern TYPE =
      Pattern.compile("(?:^|\"type\":)\"\\s*(tensor\\s*[<(][^)\"]*\\))");

  private InlineSchema() {}

  static String of(Rescore rescore, QueryShardContext shard, Engine engine) {
    Mapping mapping = new Mapping(shard);
    StringBuilder schema = new StringBuilder("schema index {\ndocument index {\n");
    // Only what the expression may name, so that the rest of a mapping can change freely.
    for (String word :
        new TreeSet<>(
            WORD.matcher(rescore.expression()).results().map(MatchResult::group).toList())) {
      MappedFieldType field = shard.isMetadataField(word) ? null : mapping.find(word);
      String type = field != null ? schemaType(field) : null;
      if (type != null) {
        String indexing =
            field.typeName().endsWith("text")
                ? "index | attribute\nindex: enable-bm25"
                : "attribute";
        schema.append("field %s type %s {\nindexing: %s\n}\n".formatted(word, type, indexing));
      }
    }
    schema.append("}\nrank-profile default {\ninputs {\n");
    for (Map.Entry<String, String> input : rescore.inputs().entrySet()) {
      Matcher name = INPUT.matcher(input.getKey());
      Matcher type = TYPE.matcher(input.getValue());
      if (name.matches() && type.find()) {
        schema.append("query(%s) %s\n".formatted(name.group(1), engine.fieldType(type.group(1))));
      } else if (input.getValue().startsWith("[") || input.getValue().startsWith("{")) {
        throw new IllegalArgumentException(
            "without an application, the input ["
                + input.getKey()
                + "] must give its type, as in {\"type\": \"tensor<float>(x[2])\", \"values\": [1, 2]}");
      }
    }
    return schema.append("}\n}\n}\n").toString();
  }

  private static String schemaType(MappedFieldType field) {
    if (field instanceof TensorFieldMapper.Type tensor) {
      return tensor.tensorType();
    }
    if (KnnVectors.isOne(field)) {
      return KnnVectors.of(field).tensorType();
    }
    return switch (field instanceof DerivedFieldType derived
        ? derived.getType()
        : field.typeName()) {
      case "boolean" -> "bool";
      case "byte", "short", "integer", "long", "unsigned_long", "date", "date_nanos" -> "long";
      case "float", "half_float" -> "float";
      case "double", "scaled_float" -> "double";
      case "keyword", "constant_keyword", "text", "match_only_text" -> "string";
      case "geo_point" -> "position";
      default -> null;
    };
  }
}
