package rankex.opensearch.search;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.lucene.search.Query;
import org.opensearch.index.query.ParsedQuery;
import org.opensearch.search.approximate.ApproximateScoreQuery;
import org.opensearch.search.internal.SearchContext;

/**
 * Where a range is a whole query, OpenSearch swaps in one that stops when it has enough matches for
 * the page. That is too few for a window, and says nothing of the documents in one.
 */
final class Exact {
  private Exact() {}

  static Query query(Query query) {
    return query instanceof ApproximateScoreQuery both ? both.getOriginalQuery() : query;
  }

  /** To be called before the search matches. */
  static void search(SearchContext context) {
    // This has any filters of an alias in it already.
    if (context.query() instanceof ApproximateScoreQuery) {
      try {
        Query exact = context.searcher().rewrite(query(context.query()));
        context.parsedQuery(new ParsedQuery(exact, context.parsedQuery()));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
    ParsedQuery filter = context.parsedPostFilter();
    if (filter != null) {
      context.parsedPostFilter(new ParsedQuery(query(filter.query()), filter));
    }
  }
}
