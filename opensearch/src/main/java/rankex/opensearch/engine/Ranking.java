package rankex.opensearch.engine;

import java.util.List;

/**
 * Hits, best first, as rankex/shard.h describes them. An element of {@code details} or {@code
 * records} is null where there is none.
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record Ranking(
    int[] rows,
    double[] scores,
    byte[][] details,
    byte[][] records,
    int dropped,
    boolean hasDropLimit,
    byte[] warningLines) {
  public static final Ranking EMPTY =
      new Ranking(new int[0], new double[0], new byte[0][], new byte[0][], 0, false, new byte[0]);

  /** What the search gave in vain, or lacked. */
  public List<String> warnings() {
    return Native.text(warningLines).lines().toList();
  }

  public int size() {
    return rows.length;
  }
}
