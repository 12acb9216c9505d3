package rankex.opensearch;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.core.io.JsonStringEncoder;
import java.io.IOException;
import java.io.StringWriter;
import java.util.List;
import java.util.Map;
import org.opensearch.common.xcontent.XContentHelper;
import org.opensearch.common.xcontent.json.JsonXContent;
import org.opensearch.core.common.bytes.BytesReference;
import org.opensearch.core.xcontent.XContentParser;

/** The JSON that passes between OpenSearch and native code. */
public final class Json {
  private static final JsonFactory FACTORY = new JsonFactory();

  private Json() {}

  /**
   * The value at which the parser stands, which is then left at that value's last token. Numbers
   * keep their digits, so that rankex reads the very text that its command line would.
   */
  public static String copy(XContentParser parser) throws IOException {
    StringWriter text = new StringWriter();
    try (JsonGenerator json = FACTORY.createGenerator(text)) {
      for (XContentParser.Token token = parser.currentToken(); ; token = parser.nextToken()) {
        switch (token) {
          case START_OBJECT -> json.writeStartObject();
          case END_OBJECT -> json.writeEndObject();
          case START_ARRAY -> json.writeStartArray();
          case END_ARRAY -> json.writeEndArray();
          case FIELD_NAME -> json.writeFieldName(parser.currentName());
          case VALUE_STRING -> json.writeString(parser.text());
          case VALUE_NUMBER -> json.writeNumber(parser.text());
          case VALUE_BOOLEAN -> json.writeBoolean(parser.booleanValue());
          case VALUE_NULL -> json.writeNull();
          case VALUE_EMBEDDED_OBJECT ->
              throw new IllegalArgumentException(
                  "expected JSON values, but found raw bytes; write them in hex");
        }
        if (json.getOutputContext().inRoot()) {
          break;
        }
      }
    }
    return text.toString();
  }

  public static String quote(String text) {
    return '"' + new String(JsonStringEncoder.getInstance().quoteAsString(text)) + '"';
  }

  /** An object, with its keys in their order. */
  public static Map<String, Object> parse(byte[] json) {
    return XContentHelper.convertToMap(JsonXContent.jsonXContent, json, 0, json.length, true);
  }

  /** The same from JSON, CBOR, SMILE or YAML, as a document's _source may be. */
  @SuppressWarnings("deprecation") // Nothing says which it is.
  public static Map<String, Object> parseAny(BytesReference source) {
    return XContentHelper.convertToMap(source, true).v2();
  }

  /** A value of any kind. */
  public static Object parseValue(String json) {
    return parse(("{\"\":" + json + "}").getBytes(UTF_8)).get("");
  }

  /** An object of maps, lists and plain values. */
  public static BytesReference print(Map<String, ?> object) throws IOException {
    return BytesReference.bytes(JsonXContent.contentBuilder().map(object));
  }

  @SuppressWarnings("unchecked")
  public static Map<String, Object> object(Object value) {
    return (Map<String, Object>) value;
  }

  public static List<Map<String, Object>> objects(Object list) {
    return ((List<?>) list).stream().map(Json::object).toList();
  }

  public static List<String> strings(Object list) {
    return ((List<?>) list).stream().map(String.class::cast).toList();
  }
}
