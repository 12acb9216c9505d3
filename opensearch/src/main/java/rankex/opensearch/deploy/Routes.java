package rankex.opensearch.deploy;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.opensearch.rest.RestRequest.Method.DELETE;
import static org.opensearch.rest.RestRequest.Method.GET;
import static org.opensearch.rest.RestRequest.Method.POST;
import static org.opensearch.rest.RestRequest.Method.PUT;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.opensearch.action.ActionType;
import org.opensearch.core.common.ParsingException;
import org.opensearch.core.common.bytes.BytesReference;
import org.opensearch.core.xcontent.XContentParser;
import org.opensearch.core.xcontent.XContentParser.Token;
import org.opensearch.rest.BaseRestHandler;
import org.opensearch.rest.RestHandler;
import org.opensearch.rest.RestRequest;
import org.opensearch.rest.action.RestToXContentListener;
import org.opensearch.transport.client.node.NodeClient;
import rankex.opensearch.deploy.Messages.Request;
import rankex.opensearch.deploy.Messages.Response;

/** The REST routes of one action. */
public final class Routes extends BaseRestHandler {
  private static final String ROOT = "/_plugins/_rankex";
  private static final String APPLICATION = ROOT + "/applications/{name}";
  private static final String LTR = "/_ltr";
  private static final int MOST_FILES = 10_000;

  /** Makes an application of a model of the LTR plugin. */
  private static final String LTR_SCHEMA =
      """
      schema ltr {
          document ltr {}
          rank-profile default {
              first-phase {
                  expression: ltr("model.json")
              }
          }
      }
      """;

  private final ActionType<Response> action;
  private final List<Route> routes;

  private Routes(ActionType<Response> action, Route... routes) {
    this.action = action;
    this.routes = List.of(routes);
  }

  public static List<RestHandler> all() {
    return List.of(
        new Routes(Actions.DEPLOY, new Route(PUT, APPLICATION), new Route(PUT, APPLICATION + LTR)),
        new Routes(Actions.ROLL_BACK, new Route(POST, APPLICATION + "/_rollback")),
        new Routes(Actions.DELETE, new Route(DELETE, APPLICATION)),
        new Routes(
            Actions.LIST, new Route(GET, ROOT + "/applications"), new Route(GET, APPLICATION)),
        new Routes(Actions.STATS, new Route(GET, ROOT + "/stats")));
  }

  @Override
  public String getName() {
    return "rankex_" + action.name().substring(action.name().lastIndexOf('/') + 1);
  }

  @Override
  public List<Route> routes() {
    return routes;
  }

  @Override
  protected RestChannelConsumer prepareRequest(RestRequest rest, NodeClient client)
      throws IOException {
    Request request = new Request(rest.param("name"));
    if (action.equals(Actions.ROLL_BACK)) {
      request.number = rest.paramAsInt("version", 0);
    } else if (action.equals(Actions.DEPLOY) && isLtr(rest)) {
      request.files =
          new TreeMap<>(
              Map.of(
                  "schemas/ltr.sd", LTR_SCHEMA.getBytes(UTF_8),
                  "models/model.json", BytesReference.toBytes(rest.requiredContent()).clone()));
    } else if (action.equals(Actions.DEPLOY)) {
      try (XContentParser parser = rest.contentParser()) {
        request.files = readFiles(parser);
      }
    }
    return channel -> client.execute(action, request, new RestToXContentListener<>(channel));
  }

  private static boolean isLtr(RestRequest rest) {
    return rest.path().endsWith(rest.param("name") + LTR);
  }

  private static Map<String, byte[]> readFiles(XContentParser parser) throws IOException {
    expect(
        parser.nextToken() == Token.START_OBJECT && opens(parser, "files", Token.START_OBJECT),
        parser);
    Map<String, byte[]> files = new TreeMap<>();
    while (parser.nextToken() == Token.FIELD_NAME) {
      files.put(parser.currentName(), readContents(parser));
      if (files.size() > MOST_FILES) {
        throw new IllegalArgumentException("an application has at most " + MOST_FILES + " files");
      }
    }
    expect(parser.nextToken() == Token.END_OBJECT, parser);
    return files;
  }

  private static byte[] readContents(XContentParser parser) throws IOException {
    Token token = parser.nextToken();
    if (token == Token.VALUE_STRING) {
      return parser.text().getBytes(UTF_8);
    }
    if (token == Token.VALUE_EMBEDDED_OBJECT) { // CBOR and SMILE have raw bytes.
      return parser.binaryValue();
    }
    expect(token == Token.START_OBJECT && opens(parser, "base64", Token.VALUE_STRING), parser);
    byte[] contents = parser.binaryValue();
    expect(parser.nextToken() == Token.END_OBJECT, parser);
    return contents;
  }

  private static boolean opens(XContentParser parser, String key, Token value) throws IOException {
    return parser.nextToken() == Token.FIELD_NAME
        && parser.currentName().equals(key)
        && parser.nextToken() == value;
  }

  private static void expect(boolean holds, XContentParser parser) {
    if (!holds) {
      throw new ParsingException(
          parser.getTokenLocation(),
          "expected {\"files\": {PATH: TEXT, PATH: {\"base64\": BYTES}, ...}}");
    }
  }
}
