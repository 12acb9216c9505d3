package rankex.opensearch.search;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import org.apache.lucene.search.Explanation;
import org.opensearch.common.document.DocumentField;
import org.opensearch.search.SearchHit;
import rankex.opensearch.Json;

/** What the query phase knows of a hit, for the fetch phase to tell. */
final class HitDetails {
  /** The field in which a hit takes its record to the coordinator, which removes it. */
  static final String RECORD = "_rankex_record";

  private final float score;
  private final byte[] json;
  private final byte[] record;

  /** Either array may be null. */
  HitDetails(float score, byte[] json, byte[] record) {
    this.score = score;
    this.json = json;
    this.record = record;
  }

  void addTo(SearchHit hit) {
    if (json != null) {
      Map<String, Object> members = Json.parse(json);
      members.remove("explanation");
      members.forEach((name, value) -> setField(hit, name, value));
    }
    if (record != null) {
      setField(hit, RECORD, record);
    }
  }

  Explanation explain(String profile, Explanation query) {
    if (json == null) {
      return Explanation.match(
          score, "not ranked by " + profile + ", and so placed below all that were, by:", query);
    }
    Object explanation = Json.parse(json).get("explanation");
    if (explanation == null) { // Only an aggregation's or an inner hit was to be explained.
      return query;
    }
    Deque<Map<String, Object>> lines = new ArrayDeque<>(Json.objects(explanation));
    lines.removeFirst(); // The score again, and its rank on this shard.
    List<Explanation> parts = explain(lines, 0);
    parts.add(Explanation.match(query.getValue(), "_score", query));
    return Explanation.match(score, profile + ", from:", parts);
  }

  /** Takes the lines of this depth from the front, each with the deeper ones after it. */
  private static List<Explanation> explain(Deque<Map<String, Object>> lines, int depth) {
    List<Explanation> parts = new ArrayList<>();
    while (!lines.isEmpty() && (Integer) lines.getFirst().get("depth") >= depth) {
      Map<String, Object> line = lines.removeFirst();
      Object value = line.getOrDefault("value", 0);
      String text = (String) line.get("text");
      List<Explanation> below = explain(lines, (Integer) line.get("depth") + 1);
      // JSON has no NaN or infinities.
      parts.add(
          value instanceof Number number
              ? Explanation.match(number, text, below)
              : Explanation.match(0, text + " = " + value, below));
    }
    return parts;
  }

  private static void setField(SearchHit hit, String name, Object value) {
    hit.setDocumentField(name, new DocumentField(name, List.of(value)));
  }
}
