package rankex.opensearch.deploy;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.opensearch.core.common.io.stream.StreamInput;
import org.opensearch.core.common.io.stream.StreamOutput;
import org.opensearch.core.common.io.stream.Writeable;
import rankex.opensearch.Json;

/**
 * One upload of an application. Its files never change, and its id is never used again.
 *
 * @param number counts the application's uploads from 1; 0 until the catalog has it
 * @param parts how many documents of the file store hold its files
 */
public record Version(
    int number, String id, int parts, long bytes, String created, List<String> profiles)
    implements Writeable {

  static Version fromMap(Map<String, Object> map) {
    return new Version(
        (Integer) map.get("version"),
        (String) map.get("id"),
        (Integer) map.get("parts"),
        ((Number) map.get("bytes")).longValue(),
        (String) map.get("created"),
        Json.strings(map.get("profiles")));
  }

  public static Version read(StreamInput in) throws IOException {
    return fromMap(in.readMap());
  }

  Version numbered(int number) {
    return new Version(number, id, parts, bytes, created, profiles);
  }

  Map<String, Object> toMap() {
    return Map.of(
        "version",
        number,
        "id",
        id,
        "parts",
        parts,
        "bytes",
        bytes,
        "created",
        created,
        "profiles",
        profiles);
  }

  @Override
  public void writeTo(StreamOutput out) throws IOException {
    out.writeMap(toMap());
  }
}
