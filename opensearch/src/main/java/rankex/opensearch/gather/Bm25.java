package rankex.opensearch.gather;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.lucene.analysis.TokenStream;
import org.apache.lucene.analysis.tokenattributes.TermToBytesRefAttribute;
import org.apache.lucene.index.LeafReader;
import org.apache.lucene.index.NumericDocValues;
import org.apache.lucene.index.PostingsEnum;
import org.apache.lucene.index.Term;
import org.apache.lucene.index.TermStates;
import org.apache.lucene.search.CollectionStatistics;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.Query;
import org.apache.lucene.search.TermQuery;
import org.apache.lucene.util.SmallFloat;
import org.opensearch.index.mapper.MappedFieldType;
import org.opensearch.index.query.QueryShardContext;

/**
 * Vespa's bm25 of a text's words in one field, from Lucene's postings. Lucene's own leaves out the
 * factor k1 + 1, counts only the documents that have the field, and takes k1 and b from the index.
 */
final class Bm25 {
  private record Word(Term term, double weight) {}

  private record Posted(PostingsEnum postings, double weight) {}

  private final Map<String, Object> settings;
  private final QueryShardContext shard;
  private final String field;

  /** How often the text has each. */
  private final Map<Term, Integer> terms = new LinkedHashMap<>();

  /** The settings are those of the profile's description. */
  Bm25(Map<String, Object> settings, String text, QueryShardContext shard) {
    this.settings = settings;
    this.shard = shard;
    Mapping mapping = new Mapping(shard);
    String name = (String) settings.get("field");
    MappedFieldType mapped = mapping.find(name);
    if (mapped == null) {
      throw mapping.refusal(name, "is not in the mapping");
    }
    field = mapped.name();
    if (!mapped.isSearchable()
        || !mapped.getTextSearchInfo().hasNorms()
        || mapping.isNested(field)) {
      throw mapping.refusal(
          field, "gives bm25 no lengths; map it as text with norms, outside any nested field");
    }
    try (TokenStream tokens = shard.getSearchAnalyzer(mapped).tokenStream(field, text)) {
      TermToBytesRefAttribute token = tokens.addAttribute(TermToBytesRefAttribute.class);
      tokens.reset();
      while (tokens.incrementToken()) {
        terms.merge(new Term(field, token.getBytesRef()), 1, Integer::sum);
        if (terms.size() > IndexSearcher.getMaxClauseCount()) {
          throw new IllegalArgumentException(
              "the query's text has more than "
                  + IndexSearcher.getMaxClauseCount()
                  + " different words");
        }
      }
      tokens.end();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** The statistics are null if no document has the field. */
  static double averageLength(CollectionStatistics field) {
    return field == null ? 0 : (double) field.sumTotalTermFreq() / field.docCount();
  }

  Stream<Query> queries() {
    return terms.keySet().stream().map(TermQuery::new);
  }

  Values values(IndexSearcher searcher) throws IOException {
    CollectionStatistics statistics = searcher.collectionStatistics(field);
    double k1 = setting("k1");
    double b = setting("b");
    double average =
        setting("average_length") > 0 ? setting("average_length") : averageLength(statistics);
    List<Word> words = new ArrayList<>();
    for (Map.Entry<Term, Integer> entry : terms.entrySet()) {
      TermStates here = TermStates.build(searcher, entry.getKey(), true);
      if (here.docFreq() > 0) {
        long some =
            searcher.termStatistics(entry.getKey(), here.docFreq(), here.totalTermFreq()).docFreq();
        // Lucene's count of all documents has the nested ones in it.
        long all =
            shard.getMapperService().hasNested() ? statistics.docCount() : statistics.maxDoc();
        double idf = Math.log(1 + (all - some + 0.5) / (some + 0.5));
        words.add(new Word(entry.getKey(), entry.getValue() * idf * (k1 + 1)));
      }
    }
    return FeatureValues.numbers(
        segment -> open(segment.reader(), words, k1 * (1 - b), k1 * b / average));
  }

  /** A term reaches half its weight at a count of `base`, and `perWord` more for each word. */
  private FeatureValues.Numbers.Cursor open(
      LeafReader reader, List<Word> words, double base, double perWord) throws IOException {
    List<Posted> present = new ArrayList<>();
    for (Word word : words) {
      PostingsEnum postings = reader.postings(word.term, PostingsEnum.FREQS);
      if (postings != null) {
        present.add(new Posted(postings, word.weight));
      }
    }
    NumericDocValues norms = reader.getNormValues(field);
    return (doc, score) -> {
      if (present.isEmpty() || !norms.advanceExact(doc)) {
        return 0;
      }
      double half = base + perWord * SmallFloat.byte4ToInt((byte) norms.longValue());
      double sum = 0;
      for (Posted word : present) {
        if (FeatureValues.reaches(word.postings, doc)) {
          double times = word.postings.freq();
          sum += times * word.weight / (times + half);
        }
      }
      return sum;
    };
  }

  private double setting(String name) {
    return ((Number) settings.get(name)).doubleValue();
  }
}
