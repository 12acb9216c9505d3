package rankex.opensearch.search;

import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.opensearch.OpenSearchException;
import org.opensearch.common.xcontent.LoggingDeprecationHandler;
import org.opensearch.common.xcontent.json.JsonXContent;
import org.opensearch.core.xcontent.NamedXContentRegistry;
import org.opensearch.core.xcontent.XContentParser;
import org.opensearch.index.query.AbstractQueryBuilder;
import org.opensearch.index.query.QueryBuilder;
import org.opensearch.script.Script;
import org.opensearch.script.ScriptService;
import org.opensearch.script.ScriptType;
import org.opensearch.script.TemplateScript;
import rankex.opensearch.Json;
import rankex.opensearch.engine.Profile;

/** Makes queries of the features that a model of the LTR plugin defines, as its sltr query does. */
public final class FeatureTemplates {
  private static final String MUSTACHE = "mustache";

  private final ScriptService scripts;
  private final NamedXContentRegistry registry;

  public FeatureTemplates(ScriptService scripts, NamedXContentRegistry registry) {
    this.scripts = scripts;
    this.registry = registry;
  }

  /** The parameters are JSON values. */
  Map<String, QueryBuilder> render(List<Profile.Feature> features, Map<String, String> parameters) {
    Map<String, Object> values = new HashMap<>();
    parameters.forEach((name, json) -> values.put(name, Json.parseValue(json)));
    Map<String, QueryBuilder> queries = new TreeMap<>();
    for (Profile.Feature feature : features) {
      check(feature, values);
      try {
        queries.put(feature.name(), parse(fill(feature.definition().get("template"), values)));
      } catch (IOException | OpenSearchException | IllegalArgumentException e) {
        throw refusal(feature, "is no query: " + e.getMessage());
      }
    }
    return queries;
  }

  private static void check(Profile.Feature feature, Map<String, Object> values) {
    Object language = feature.definition().getOrDefault("template_language", MUSTACHE);
    if (!MUSTACHE.equals(language)) {
      throw refusal(
          feature,
          "is a "
              + language
              + ", which rankex does not run; give the profile a function of that name, or give a query under [features]");
    }
    if (feature.definition().get("params") instanceof List<?> needed) {
      for (Object name : needed) {
        if (!values.containsKey(String.valueOf(name))) {
          throw refusal(feature, "needs [" + name + "] under [parameters]");
        }
      }
    }
  }

  private String fill(Object template, Map<String, Object> values) throws IOException {
    String text =
        template instanceof Map
            ? Json.print(Json.object(template)).utf8ToString()
            : String.valueOf(template);
    if (!text.contains("{{")) {
      return text;
    }
    Script script = new Script(ScriptType.INLINE, MUSTACHE, text, Map.of());
    return scripts.compile(script, TemplateScript.CONTEXT).newInstance(values).execute();
  }

  private QueryBuilder parse(String query) throws IOException {
    try (XContentParser parser =
        JsonXContent.jsonXContent.createParser(
            registry, LoggingDeprecationHandler.INSTANCE, query)) {
      return AbstractQueryBuilder.parseInnerQueryBuilder(parser);
    }
  }

  private static IllegalArgumentException refusal(Profile.Feature feature, String fault) {
    return new IllegalArgumentException("the model's feature [" + feature.name() + "] " + fault);
  }
}
