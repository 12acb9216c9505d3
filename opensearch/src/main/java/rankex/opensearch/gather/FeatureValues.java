package rankex.opensearch.gather;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.apache.lucene.index.LeafReaderContext;
import org.apache.lucene.search.DocIdSetIterator;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.Query;
import org.apache.lucene.search.ScoreMode;
import org.apache.lucene.search.Scorer;
import org.apache.lucene.search.Weight;
import org.opensearch.common.lucene.search.Queries;
import org.opensearch.index.mapper.MappedFieldType;
import org.opensearch.index.query.ParsedQuery;
import org.opensearch.index.query.QueryShardContext;
import rankex.opensearch.engine.Profile;
import rankex.opensearch.engine.Window;

/** The features that OpenSearch supplies: scores of queries, bm25, and statistics of the shard. */
public final class FeatureValues {
  private static final String FIELD_LENGTH = "averageFieldLength(";

  private final QueryShardContext shard;
  private final Map<String, ParsedQuery> queries;
  private final String text;

  /** The text is null if the search gives none. */
  public FeatureValues(QueryShardContext shard, Map<String, ParsedQuery> queries, String text) {
    this.shard = shard;
    this.queries = queries;
    this.text = text;
  }

  /** Queries for all the terms whose statistics bm25 needs. */
  public List<Query> wordQueries(List<Profile.Feature> features) {
    return features.stream()
        .filter(this::isFromText)
        .flatMap(feature -> new Bm25(feature.bm25(), text, shard).queries())
        .toList();
  }

  private boolean isFromText(Profile.Feature feature) {
    return feature.bm25() != null && text != null && !queries.containsKey(feature.name());
  }

  Values of(Profile.Feature feature, IndexSearcher searcher) throws IOException {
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
      // A model of the LTR plugin has its own rule for a feature that is missing.
      return scores(
          searcher.createWeight(searcher.rewrite(queries.get(name).query()), ScoreMode.COMPLETE, 1),
          feature.definition() != null ? Double.NaN : 0);
    }
    if (isFromText(feature)) {
      return new Bm25(feature.bm25(), text, shard).values(searcher);
    }
    if (name.equals("_score")) {
      return numbers(segment -> (doc, score) -> score);
    }
    if (name.equals("num_docs_indexed")) {
      return constant(
          shard.getMapperService().hasNested()
              ? searcher.count(Queries.newNonNestedFilter())
              : searcher.getIndexReader().numDocs());
    }
    if (name.startsWith(FIELD_LENGTH)) {
      String field = name.substring(FIELD_LENGTH.length(), name.length() - 1);
      MappedFieldType mapped = new Mapping(shard).find(field);
      return constant(
          Bm25.averageLength(
              searcher.collectionStatistics(mapped != null ? mapped.name() : field)));
    }
    throw new IllegalArgumentException(
        "rankex does not compute "
            + name
            + (feature.bm25() != null
                ? " without the query's text; give that, as in \"parameters\": {\"query\": ...}, or"
                : ";")
            + " give a query for it, as in \"features\": {\""
            + name
            + "\": {\"match\": ...}}");
  }

  /** Opens a segment. */
  interface Numbers {
    Cursor open(LeafReaderContext segment) throws IOException;

    /** Documents come in ascending order, with the score that the search's query gave them. */
    interface Cursor {
      double of(int docInSegment, float score) throws IOException;
    }
  }

  static Values numbers(Numbers numbers) {
    return new Values(
        Window.Form.NUMBERS,
        segment -> {
          Numbers.Cursor cursor = numbers.open(segment);
          return (doc, hit, window) -> {
            window.addNumber(cursor.of(doc, hit.score));
            return true;
          };
        });
  }

  static boolean reaches(DocIdSetIterator matches, int doc) throws IOException {
    return (matches.docID() < doc ? matches.advance(doc) : matches.docID()) == doc;
  }

  private static Values constant(double number) {
    return numbers(segment -> (doc, score) -> number);
  }

  private static Values scores(Weight weight, double otherwise) {
    return numbers(
        segment -> {
          Scorer scorer = weight.scorer(segment);
          DocIdSetIterator matches = scorer != null ? scorer.iterator() : DocIdSetIterator.empty();
          return (doc, score) -> reaches(matches, doc) ? scorer.score() : otherwise;
        });
  }
}
