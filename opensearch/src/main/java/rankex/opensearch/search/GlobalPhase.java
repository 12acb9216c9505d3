package rankex.opensearch.search;

import java.util.ArrayList;
import java.util.List;
import org.apache.lucene.search.Explanation;
import org.apache.lucene.search.TotalHits;
import org.opensearch.common.document.DocumentField;
import org.opensearch.search.SearchHit;
import org.opensearch.search.SearchHits;
import rankex.opensearch.engine.Interrupt;
import rankex.opensearch.engine.Profile;
import rankex.opensearch.engine.Ranking;

/** Reranks the best hits of all shards, and then cuts out the page that the search asked for. */
record GlobalPhase(Profile profile, String body, int from, int size, Interrupt interrupt) {

  /** How many hits to ask the shards for, from the first: all that are reranked may fall. */
  int hitsNeeded() {
    return (int) Math.min(profile.globalDepth(body) + from + size, Integer.MAX_VALUE / 2);
  }

  SearchHits apply(SearchHits merged) {
    List<SearchHit> ranked = new ArrayList<>();
    List<SearchHit> unranked = new ArrayList<>();
    List<byte[]> records = new ArrayList<>();
    for (SearchHit hit : merged) {
      DocumentField record = hit.removeDocumentField(HitDetails.RECORD);
      if (record != null) {
        ranked.add(hit);
        records.add(record.getValue());
      } else if (hit.getScore() < Scores.LOWEST) {
        unranked.add(hit);
      } else {
        throw new IllegalStateException(
            "a hit has come without what rankex's global phase reads of it");
      }
    }
    Ranking ranking =
        profile.rankGlobally(body, from + size, interrupt, records.toArray(byte[][]::new));
    List<SearchHit> hits = new ArrayList<>();
    for (int i = 0; i < ranking.size(); i++) {
      SearchHit hit = ranked.get(ranking.rows()[i]);
      hit.score(Scores.ranked(ranking.scores()[i]));
      if (hit.getExplanation() != null) {
        hit.explanation(
            Explanation.match(
                hit.getScore(),
                "after the global-phase over the best hits of all shards, from:",
                hit.getExplanation()));
      }
      hits.add(hit);
    }
    hits.addAll(unranked);
    TotalHits total = merged.getTotalHits();
    return new SearchHits(
        hits.stream().skip(from).limit(size).toArray(SearchHit[]::new),
        total == null
            ? null
            : new TotalHits(Math.max(0, total.value() - ranking.dropped()), total.relation()),
        hits.isEmpty() ? Float.NaN : hits.getFirst().getScore());
  }
}
