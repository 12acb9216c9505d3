package rankex.opensearch.field;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.lucene.index.BinaryDocValues;
import org.apache.lucene.index.DocValues;
import org.apache.lucene.index.LeafReaderContext;
import org.opensearch.core.common.io.stream.StreamOutput;
import org.opensearch.core.xcontent.XContentBuilder;
import org.opensearch.index.shard.SearchOperationListener;
import org.opensearch.search.SearchExtBuilder;
import org.opensearch.search.fetch.FetchContext;
import org.opensearch.search.fetch.FetchSubPhase;
import org.opensearch.search.fetch.FetchSubPhaseProcessor;
import org.opensearch.search.fetch.subphase.FetchSourceContext;
import org.opensearch.search.internal.SearchContext;
import rankex.opensearch.Json;
import rankex.opensearch.engine.Engine;

/**
 * Gives the hits of a scroll back the tensors that the index leaves out of _source. Reindexing and
 * _update_by_query read their documents that way.
 */
public final class ScrollSource implements FetchSubPhase {
  private static final String MARK = "rankex_scroll";

  /** Marks a scroll, which a fetch phase cannot tell. A listener's own failure is only logged. */
  public static final SearchOperationListener LISTENER =
      new SearchOperationListener() {
        @Override
        public void onPreFetchPhase(SearchContext context) {
          if (context.scrollContext() != null) {
            context.addSearchExt(new Mark());
          }
        }
      };

  private final Engine engine;

  public ScrollSource(Engine engine) {
    this.engine = engine;
  }

  @Override
  public FetchSubPhaseProcessor getProcessor(FetchContext context) {
    FetchSourceContext asked = context.fetchSourceContext();
    if (context.getSearchExt(MARK) == null || asked == null || !asked.fetchSource()) {
      return null;
    }
    SourceFilter filter = new SourceFilter(List.of(asked.includes()), List.of(asked.excludes()));
    List<LeftOutTensor> tensors =
        LeftOutTensor.in(context.getIndexSettings().getIndexMetadata()).stream()
            .filter(tensor -> filter.keeps(tensor.name()))
            .toList();
    for (LeftOutTensor tensor : tensors) {
      if (tensor.isNested()) {
        throw new IllegalArgumentException(
            "the nested tensor [%s] is not in _source, so a copy would lack it; to go on without it, exclude it from the request's _source"
                .formatted(tensor.name()));
      }
    }
    if (tensors.isEmpty()) {
      return null;
    }
    return new FetchSubPhaseProcessor() {
      @Override
      public void setNextReader(LeafReaderContext segment) {}

      @Override
      public void process(HitContext hit) throws IOException {
        if (hit.hit().hasSource() && hit.hit().getNestedIdentity() == null) {
          restore(tensors, hit);
        }
      }
    };
  }

  private void restore(List<LeftOutTensor> tensors, HitContext hit) throws IOException {
    Map<String, Object> source = Json.parseAny(hit.hit().getSourceRef());
    for (LeftOutTensor tensor : tensors) {
      BinaryDocValues values = DocValues.getBinary(hit.reader(), tensor.name());
      if (values.advanceExact(hit.docId())) {
        byte[] json = engine.unpack(tensor.type(), values.binaryValue());
        put(source, tensor.name(), Json.parseValue(new String(json, UTF_8)));
      }
    }
    hit.hit().sourceRef(Json.print(source));
  }

  /** Into the objects that the source has on the way, and from there on under a dotted name. */
  private static void put(Map<String, Object> object, String path, Object value) {
    for (int dot = path.indexOf('.'); dot >= 0; dot = path.indexOf('.', dot + 1)) {
      if (object.get(path.substring(0, dot)) instanceof Map<?, ?> inner) {
        put(Json.object(inner), path.substring(dot + 1), value);
        return;
      }
    }
    object.put(path, value);
  }

  /** Never leaves its node. */
  private static final class Mark extends SearchExtBuilder {
    @Override
    public String getWriteableName() {
      return MARK;
    }

    @Override
    public void writeTo(StreamOutput out) {}

    @Override
    public XContentBuilder toXContent(XContentBuilder builder, Params params) {
      return builder;
    }

    @Override
    public int hashCode() {
      return 0;
    }

    @Override
    public boolean equals(Object other) {
      return other instanceof Mark;
    }
  }
}
