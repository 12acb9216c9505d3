import java.io.IOException;
import java.util.List;
import org.opensearch.core.common.io.stream.StreamInput;
import org.opensearch.index.query.MatchAllQueryBuilder;
import org.opensearch.plugins.Plugin;
import org.opensearch.plugins.SearchPlugin;

/** A query that has the name of neural-search's, and matches all. */
public final class HybridPlugin extends Plugin implements SearchPlugin {
  private static final class Hybrid extends MatchAllQueryBuilder {
    Hybrid() {}

    Hybrid(StreamInput in) throws IOException {
      super(in);
    }

    @Override
    public String getWriteableName() {
      return "hybrid";
    }
  }

  @Override
  public List<QuerySpec<?>> getQueries() {
    return List.of(
        new QuerySpec<Hybrid>(
            "hybrid",
            Hybrid::new,
            parser -> {
              parser.skipChildren();
              return new Hybrid();
            }));
  }
}
