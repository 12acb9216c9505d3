package rankex.opensearch;

import java.io.IOException;
import org.opensearch.core.common.io.stream.StreamInput;
import org.opensearch.core.common.io.stream.StreamOutput;

/**
 * The version of what nodes send each other. OpenSearch knows only its own, and two releases of the
 * plugin may share that.
 */
public final class Wire {
  /** Also covers the records that a shard gives the global phase. */
  private static final int FORMAT = 1;

  private Wire() {}

  public static void writeFormat(StreamOutput out) throws IOException {
    out.writeVInt(FORMAT);
  }

  public static void checkFormat(StreamInput in) throws IOException {
    if (in.readVInt() != FORMAT) {
      throw new IllegalStateException(
          "another node has a different release of the rankex plugin; finish the upgrade");
    }
  }
}
