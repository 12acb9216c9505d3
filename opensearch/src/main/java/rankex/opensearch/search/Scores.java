package rankex.opensearch.search;

/**
 * Scores as the floats by which OpenSearch merges shards. It cannot order NaN, and prints
 * infinities as strings. No shard knows the others' scores, so each kind of hit has a band of its
 * own: ranked hits, below them those that were not ranked, and last a placeholder.
 */
final class Scores {
  /** The lowest score of a ranked hit, which is also that of one whose score is not finite. */
  static final float LOWEST = -1e30f;

  /** Marks the hit that a shard returns in place of none, for the coordinator to take out. */
  static final float PLACEHOLDER = Float.NEGATIVE_INFINITY;

  private Scores() {}

  static float ranked(double score) {
    return Double.isFinite(score) ? (float) Math.clamp(score, LOWEST, -LOWEST) : LOWEST;
  }

  /** Keeps the order of the query's scores, from 0.002 to 100,000 with all their precision. */
  static float unranked(float queryScore) {
    return -Math.clamp(queryScore > 0 ? 0x1p118f / queryScore : 0x1p127f, 0x1p101f, 0x1p127f);
  }
}
