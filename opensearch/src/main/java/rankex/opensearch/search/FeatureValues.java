package rankex.opensearch.search;

import java.io.IOException;
import java.util.Map;
import org.apache.lucene.search.CollectionStatistics;
import org.apache.lucene.search.DocIdSetIterator;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.ScoreMode;
import org.apache.lucene.search.Scorer;
import org.apache.lucene.search.Weight;
import org.opensearch.index.query.ParsedQuery;
import rankex.opensearch.engine.Profile;
import rankex.opensearch.engine.Window;

/** The features that OpenSearch supplies: scores of queries, and statistics of the shard. */
final class FeatureValues {
  private static final String FIELD_LENGTH = "averageFieldLength(";

  private FeatureValues() {}

  static Values of(
      Profile.Feature feature, Map<String, ParsedQuery> queries, IndexSearcher searcher)
      throws IOException {
    String name = feature.name();
    if (!feature.type().equals("double")) {
      throw new IllegalArgumentException(
          "the profile needs "
              + name
              + " as "
              + feature.type()
              + ", but a sub-query gives only a number");
    }
    if (queries.containsKey(name)) {
      return scores(
          searcher.createWeight(
              searcher.rewrite(queries.get(name).query()), ScoreMode.COMPLETE, 1));
    }
    if (name.equals("_score")) {
      return numbers(segment -> (doc, hit, window) -> window.addNumber(hit.score));
    }
    if (name.equals("num_docs_indexed")) {
      return constant(searcher.getIndexReader().numDocs());
    }
    if (name.startsWith(FIELD_LENGTH)) {
      CollectionStatistics field =
          searcher.collectionStatistics(name.substring(FIELD_LENGTH.length(), name.length() - 1));
      return constant(field == null ? 0 : (double) field.sumTotalTermFreq() / field.docCount());
    }
    throw new IllegalArgumentException(
        "rankex does not compute "
            + name
            + "; give a query for it, as in \"features\": {\""
            + name
            + "\": {\"match\": ...}}");
  }

  private static Values numbers(Values.Source source) {
    return new Values(Window.Form.NUMBERS, source);
  }

  private static Values constant(double number) {
    return numbers(segment -> (doc, hit, window) -> window.addNumber(number));
  }

  /** 0 where the query does not match. */
  private static Values scores(Weight weight) {
    return numbers(
        segment -> {
          Scorer scorer = weight.scorer(segment);
          DocIdSetIterator matches = scorer != null ? scorer.iterator() : DocIdSetIterator.empty();
          return (doc, hit, window) -> {
            int next = matches.docID() < doc ? matches.advance(doc) : matches.docID();
            window.addNumber(next == doc ? scorer.score() : 0);
          };
        });
  }
}
