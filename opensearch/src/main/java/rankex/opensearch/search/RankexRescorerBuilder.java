package rankex.opensearch.search;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.opensearch.core.common.ParsingException;
import org.opensearch.core.common.io.stream.StreamInput;
import org.opensearch.core.common.io.stream.StreamOutput;
import org.opensearch.core.xcontent.MediaTypeRegistry;
import org.opensearch.core.xcontent.XContentBuilder;
import org.opensearch.core.xcontent.XContentParser;
import org.opensearch.core.xcontent.XContentParser.Token;
import org.opensearch.index.query.AbstractQueryBuilder;
import org.opensearch.index.query.ParsedQuery;
import org.opensearch.index.query.QueryBuilder;
import org.opensearch.index.query.QueryRewriteContext;
import org.opensearch.index.query.QueryShardContext;
import org.opensearch.search.rescore.RescoreContext;
import org.opensearch.search.rescore.RescorerBuilder;
import rankex.opensearch.Wire;
import rankex.opensearch.deploy.Version;

/** The rescorer "rankex" of a search request. */
public final class RankexRescorerBuilder extends RescorerBuilder<RankexRescorerBuilder> {
  public static final String NAME = "rankex";
  private static final int DEFAULT_WINDOW = 1000;

  /**
   * What the coordinator settles once for all shards, so that a search never mixes two versions.
   *
   * @param version null for an inline expression
   */
  record Pin(Version version, long nowMillis) {}

  private final Services services;
  private final Rescore rescore;
  private final Map<String, QueryBuilder> features;
  private final Pin pin;

  private RankexRescorerBuilder(
      Services services, Rescore rescore, Map<String, QueryBuilder> features, Pin pin, int window) {
    this.services = services;
    this.rescore = rescore;
    this.features = features;
    this.pin = pin;
    this.windowSize = window;
  }

  public RankexRescorerBuilder(Services services, StreamInput in) throws IOException {
    super(in);
    Wire.checkFormat(in);
    this.services = services;
    rescore = Rescore.read(in);
    features =
        in.readMap(StreamInput::readString, from -> from.readNamedWriteable(QueryBuilder.class));
    pin = in.readBoolean() ? new Pin(in.readOptionalWriteable(Version::read), in.readLong()) : null;
  }

  @Override
  protected void doWriteTo(StreamOutput out) throws IOException {
    Wire.writeFormat(out);
    rescore.writeTo(out);
    out.writeMap(features, StreamOutput::writeString, StreamOutput::writeNamedWriteable);
    out.writeBoolean(pin != null);
    if (pin != null) {
      out.writeOptionalWriteable(pin.version());
      out.writeLong(pin.nowMillis());
    }
  }

  public static RankexRescorerBuilder parse(Services services, XContentParser parser)
      throws IOException {
    String application = null;
    int version = 0;
    String profile = "";
    String expression = "";
    Map<String, String> inputs = Map.of();
    Map<String, String> parameters = Map.of();
    Map<String, QueryBuilder> features = Map.of();
    boolean matchFeatures = true;
    while (parser.nextToken() == Token.FIELD_NAME) {
      String key = parser.currentName();
      parser.nextToken();
      switch (key) {
        case "application" -> application = value(parser).text();
        case "version" -> version = value(parser).intValue();
        case "profile" -> profile = value(parser).text();
        case "expression" -> expression = value(parser).text();
        case "match_features" -> matchFeatures = value(parser).booleanValue();
        case "inputs" -> inputs = Rescore.parseMembers(parser);
        case "parameters" -> parameters = Rescore.parseMembers(parser);
        case "features" -> features = parseFeatures(parser);
        default ->
            throw new ParsingException(
                parser.getTokenLocation(),
                "[rankex] takes application, version, profile, expression, inputs, features, parameters and match_features, but not ["
                    + key
                    + "]");
      }
    }
    if (application == null && (expression.isBlank() || !profile.isEmpty() || version != 0)) {
      throw new ParsingException(
          parser.getTokenLocation(),
          "[rankex] needs an application, or else an expression without a profile and a version");
    }
    Rescore rescore =
        new Rescore(application, version, profile, expression, inputs, parameters, matchFeatures);
    return new RankexRescorerBuilder(services, rescore, features, null, DEFAULT_WINDOW);
  }

  private static XContentParser value(XContentParser parser) throws IOException {
    if (!parser.currentToken().isValue()) {
      throw new ParsingException(
          parser.getTokenLocation(),
          "[rankex] [" + parser.currentName() + "] must be a single value");
    }
    return parser;
  }

  private static Map<String, QueryBuilder> parseFeatures(XContentParser parser) throws IOException {
    Rescore.expectObject(parser);
    Map<String, QueryBuilder> features = new TreeMap<>();
    while (parser.nextToken() == Token.FIELD_NAME) {
      String name = parser.currentName();
      parser.nextToken();
      features.put(name, AbstractQueryBuilder.parseInnerQueryBuilder(parser));
    }
    return features;
  }

  @Override
  protected void doXContent(XContentBuilder builder, Params params) throws IOException {
    builder.startObject(NAME);
    if (rescore.application() != null) {
      builder.field("application", rescore.application()).field("profile", rescore.profile());
      builder.field("version", pin != null ? pin.version().number() : rescore.version());
    }
    builder.field("expression", rescore.expression());
    writeMembers(builder, "inputs", rescore.inputs());
    writeMembers(builder, "parameters", rescore.parameters());
    builder.field("features", features).field("match_features", rescore.matchFeatures());
    builder.endObject();
  }

  private static void writeMembers(
      XContentBuilder builder, String name, Map<String, String> members) throws IOException {
    builder.startObject(name);
    for (Map.Entry<String, String> member : members.entrySet()) {
      builder.rawField(
          member.getKey(),
          new ByteArrayInputStream(member.getValue().getBytes(UTF_8)),
          MediaTypeRegistry.JSON);
    }
    builder.endObject();
  }

  Rescore rescore() {
    return rescore;
  }

  boolean isPinned() {
    return pin != null;
  }

  boolean givesFeature(String name) {
    return features.containsKey(name);
  }

  RankexRescorerBuilder pinned(Pin pin, Map<String, QueryBuilder> moreFeatures) {
    Map<String, QueryBuilder> all = new TreeMap<>(moreFeatures);
    all.putAll(features);
    return new RankexRescorerBuilder(services, rescore, all, pin, windowSize);
  }

  @Override
  public RescorerBuilder<RankexRescorerBuilder> rewrite(QueryRewriteContext context)
      throws IOException {
    Map<String, QueryBuilder> rewritten = new TreeMap<>();
    boolean changed = false;
    for (Map.Entry<String, QueryBuilder> feature : features.entrySet()) {
      QueryBuilder query = feature.getValue().rewrite(context);
      changed |= query != feature.getValue();
      rewritten.put(feature.getKey(), query);
    }
    return changed
        ? new RankexRescorerBuilder(services, rescore, rewritten, pin, windowSize)
        : this;
  }

  @Override
  protected RescoreContext innerBuildContext(int window, QueryShardContext shard)
      throws IOException {
    if (pin == null) {
      throw new IllegalArgumentException(
          "[rankex] must be in the search request itself; a pipeline cannot add it");
    }
    // Asking for the time keeps the search out of the request cache, which would skip the rescorer
    // and so leave the fetch phase without the hits' features.
    shard.nowInMillis();
    Map<String, ParsedQuery> queries = new TreeMap<>();
    for (Map.Entry<String, QueryBuilder> feature : features.entrySet()) {
      queries.put(
          feature.getKey(), new ParsedQuery(Exact.query(feature.getValue().toQuery(shard))));
    }
    return new ShardSearch(window, services, rescore, pin, queries, shard);
  }

  @Override
  public String getWriteableName() {
    return NAME;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof RankexRescorerBuilder builder
        && super.equals(other)
        && rescore.equals(builder.rescore)
        && features.equals(builder.features)
        && Objects.equals(pin, builder.pin);
  }

  @Override
  public int hashCode() {
    return Objects.hash(super.hashCode(), rescore, features, pin);
  }
}
