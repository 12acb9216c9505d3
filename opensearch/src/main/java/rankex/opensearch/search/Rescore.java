package rankex.opensearch.search;

import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import org.opensearch.core.common.ParsingException;
import org.opensearch.core.common.io.stream.StreamInput;
import org.opensearch.core.common.io.stream.StreamOutput;
import org.opensearch.core.xcontent.XContentParser;
import org.opensearch.core.xcontent.XContentParser.Token;
import rankex.opensearch.Json;

/**
 * What a search asks of rankex, apart from its sub-queries.
 *
 * @param application null for an inline expression
 * @param version 0 for the one in service
 * @param expression empty for the profile's own first phase
 * @param inputs JSON values by name
 * @param parameters JSON values by the keys of a Vespa query
 */
record Rescore(
    String application,
    int version,
    String profile,
    String expression,
    Map<String, String> inputs,
    Map<String, String> parameters,
    boolean matchFeatures) {

  static Rescore read(StreamInput in) throws IOException {
    return new Rescore(
        in.readOptionalString(),
        in.readInt(),
        in.readString(),
        in.readString(),
        readOrdered(in),
        readOrdered(in),
        in.readBoolean());
  }

  void writeTo(StreamOutput out) throws IOException {
    out.writeOptionalString(application);
    out.writeInt(version);
    out.writeString(profile);
    out.writeString(expression);
    out.writeMap(inputs, StreamOutput::writeString, StreamOutput::writeString);
    out.writeMap(parameters, StreamOutput::writeString, StreamOutput::writeString);
    out.writeBoolean(matchFeatures);
  }

  private static Map<String, String> readOrdered(StreamInput in) throws IOException {
    Map<String, String> map = new LinkedHashMap<>();
    for (int left = in.readVInt(); left > 0; left--) {
      map.put(in.readString(), in.readString());
    }
    return map;
  }

  /** The members of the object at which the parser stands, each as JSON. */
  static Map<String, String> parseMembers(XContentParser parser) throws IOException {
    expectObject(parser);
    Map<String, String> members = new LinkedHashMap<>();
    while (parser.nextToken() == Token.FIELD_NAME) {
      String name = parser.currentName();
      parser.nextToken();
      members.put(name, Json.copy(parser));
    }
    return members;
  }

  static void expectObject(XContentParser parser) throws IOException {
    if (parser.currentToken() != Token.START_OBJECT) {
      throw new ParsingException(
          parser.getTokenLocation(), "[rankex] [" + parser.currentName() + "] must be an object");
    }
  }

  /** The words that bm25 counts; null if the search gives none. */
  String text() {
    String json = parameters.getOrDefault("query", parameters.get("model.queryString"));
    return json == null ? null : Objects.toString(Json.parseValue(json), null);
  }

  /** The Vespa query body. With one {@code now}, all shards agree on a document's age. */
  String body(long nowMillis) {
    StringJoiner body = new StringJoiner(",", "{", "}");
    body.add("\"ranking.properties.vespa.now\":" + nowMillis / 1000);
    parameters.forEach((key, value) -> body.add(Json.quote(key) + ":" + value));
    inputs.forEach((name, value) -> body.add(Json.quote("input." + name) + ":" + value));
    return body.toString();
  }
}
