package rankex.opensearch.field;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.lucene.document.BinaryDocValuesField;
import org.apache.lucene.index.BinaryDocValues;
import org.apache.lucene.index.DocValues;
import org.apache.lucene.index.LeafReader;
import org.apache.lucene.search.FieldExistsQuery;
import org.apache.lucene.search.Query;
import org.apache.lucene.util.BytesRef;
import org.opensearch.core.xcontent.MediaTypeRegistry;
import org.opensearch.core.xcontent.XContentBuilder;
import org.opensearch.index.mapper.MappedFieldType;
import org.opensearch.index.mapper.MapperParsingException;
import org.opensearch.index.mapper.ParametrizedFieldMapper;
import org.opensearch.index.mapper.ParseContext;
import org.opensearch.index.mapper.SourceValueFetcher;
import org.opensearch.index.mapper.TextSearchInfo;
import org.opensearch.index.mapper.ValueFetcher;
import org.opensearch.index.query.QueryShardContext;
import org.opensearch.index.query.QueryShardException;
import org.opensearch.search.lookup.SearchLookup;
import rankex.opensearch.Json;
import rankex.opensearch.engine.Engine;

/** The field type rankex_tensor: any of Vespa's JSON tensor forms, kept in binary doc values. */
public final class TensorFieldMapper extends ParametrizedFieldMapper {
  public static final String CONTENT_TYPE = "rankex_tensor";

  /** What a search knows of such a field. */
  public static final class Type extends MappedFieldType {
    private final String tensorType;

    private Type(String name, String tensorType, Map<String, String> meta) {
      super(name, false, false, true, TextSearchInfo.NONE, meta);
      this.tensorType = tensorType;
    }

    public String tensorType() {
      return tensorType;
    }

    @Override
    public String typeName() {
      return CONTENT_TYPE;
    }

    @Override
    public ValueFetcher valueFetcher(
        QueryShardContext context, SearchLookup lookup, String format) {
      return SourceValueFetcher.identity(name(), context, format);
    }

    @Override
    public Query existsQuery(QueryShardContext context) {
      return new FieldExistsQuery(name());
    }

    @Override
    public Query termQuery(Object value, QueryShardContext context) {
      throw new QueryShardException(
          context, "the tensor field [" + name() + "] can be ranked by, but not searched");
    }
  }

  private static final class TensorBuilder extends ParametrizedFieldMapper.Builder {
    private final Engine engine;
    private final Parameter<String> tensorType;
    private final Parameter<Map<String, String>> meta = Parameter.metaParam();

    TensorBuilder(String name, Engine engine) {
      super(name);
      this.engine = engine;
      tensorType =
          new Parameter<>(
              "tensor_type",
              false,
              () -> null,
              (parameter, context, value) -> engine.fieldType(String.valueOf(value)),
              mapper -> ((Type) mapper.fieldType()).tensorType);
    }

    @Override
    protected List<Parameter<?>> getParameters() {
      return List.of(tensorType, meta);
    }

    @Override
    public TensorFieldMapper build(BuilderContext context) {
      if (tensorType.getValue() == null) {
        throw new MapperParsingException(
            "the field [" + name + "] needs a tensor_type, such as tensor<float>(x[128])");
      }
      MultiFields multiFields = multiFieldsBuilder.build(this, context);
      CopyTo copies = copyTo.build();
      if (multiFields.iterator().hasNext() || !copies.copyToFields().isEmpty()) {
        throw new MapperParsingException(
            "the tensor field [" + name + "] takes neither fields nor copy_to");
      }
      return new TensorFieldMapper(
          name, new Type(buildFullName(context), tensorType.getValue(), meta.getValue()), engine);
    }
  }

  private final Engine engine;

  private TensorFieldMapper(String name, Type type, Engine engine) {
    super(name, type, MultiFields.empty(), CopyTo.empty());
    this.engine = engine;
  }

  public static ParametrizedFieldMapper.TypeParser parser(Engine engine) {
    return new ParametrizedFieldMapper.TypeParser(
        (name, context) -> new TensorBuilder(name, engine));
  }

  @Override
  public boolean parsesArrayValue() {
    return true;
  }

  /**
   * In place of the inherited method, which would answer a bad tensor with a preview of the wrong
   * value, and a full circuit breaker as if the document were at fault.
   */
  @Override
  public void parse(ParseContext context) throws IOException {
    try {
      parseCreateField(context);
    } catch (IllegalArgumentException e) {
      throw new MapperParsingException(
          "field [{}] of document [{}]: {}",
          null,
          name(),
          context.sourceToParse().id(),
          e.getMessage());
    }
  }

  @Override
  protected void parseCreateField(ParseContext context) throws IOException {
    byte[] packed = engine.pack(((Type) fieldType()).tensorType, Json.copy(context.parser()));
    if (packed.length == 0) {
      return;
    }
    if (context.doc().getByKey(name()) != null) {
      throw new IllegalArgumentException("a document has one tensor for each field, not several");
    }
    context.doc().addWithKey(name(), new BinaryDocValuesField(name(), new BytesRef(packed)));
  }

  /** Doc values have all of a tensor. */
  @Override
  public void canDeriveSource() {}

  @Override
  public void deriveSource(XContentBuilder builder, LeafReader reader, int doc) throws IOException {
    BinaryDocValues values = DocValues.getBinary(reader, name());
    if (values.advanceExact(doc)) {
      byte[] json = engine.unpack(((Type) fieldType()).tensorType, values.binaryValue());
      builder.rawField(simpleName(), new ByteArrayInputStream(json), MediaTypeRegistry.JSON);
    }
  }

  @Override
  public ParametrizedFieldMapper.Builder getMergeBuilder() {
    return new TensorBuilder(simpleName(), engine).init(this);
  }

  @Override
  protected String contentType() {
    return CONTENT_TYPE;
  }
}
