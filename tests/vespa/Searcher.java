// Reads queries with Vespa's own searchers. For each line {"schema": TEXT, "queries": [{KEY: VALUE}]}
// of standard input it prints {"trees": [...]}: each as `rankex query` spells it, or else null. With
// "texts" and a "language" instead of queries, it prints {"terms": [[...]]} as they are indexed.

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.yahoo.component.chain.Chain;
import com.yahoo.language.Language;
import com.yahoo.language.Linguistics;
import com.yahoo.language.detect.Detector;
import com.yahoo.language.opennlp.OpenNlpLinguistics;
import com.yahoo.language.process.LinguisticsParameters;
import com.yahoo.language.process.StemMode;
import com.yahoo.language.simple.SimpleDetector;
import com.yahoo.prelude.IndexFacts;
import com.yahoo.prelude.IndexModel;
import com.yahoo.prelude.query.*;
import com.yahoo.prelude.querytransform.NormalizingSearcher;
import com.yahoo.prelude.querytransform.RecallSearcher;
import com.yahoo.prelude.querytransform.StemmingSearcher;
import com.yahoo.schema.ApplicationBuilder;
import com.yahoo.schema.derived.DerivedConfiguration;
import com.yahoo.search.Query;
import com.yahoo.search.config.IndexInfoConfig;
import com.yahoo.search.query.parser.ParserEnvironment;
import com.yahoo.search.querytransform.LowercasingConfig;
import com.yahoo.search.querytransform.NGramSearcher;
import com.yahoo.search.querytransform.VespaLowercasingSearcher;
import com.yahoo.search.schema.SchemaInfo;
import com.yahoo.search.searchchain.Execution;
import com.yahoo.search.yql.MinimalQueryInserter;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;

public class Searcher {
  private static final ObjectMapper JSON = new ObjectMapper();
  // Those that a deployed container has: it keeps the parts of a word such as don't together.
  private static final SchemaInfo SETTINGS =
      SchemaInfo.createStub(new ParserEnvironment.ParserSettings(true, false, true, true));
  // Vespa would guess each text's language, and rankex does not.
  private static final Linguistics LINGUISTICS =
      new OpenNlpLinguistics() {
        @Override
        public Detector getDetector() {
          return new SimpleDetector();
        }
      };

  public static void main(String[] arguments) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = input.readLine()) != null; ) {
      JsonNode request = JSON.readTree(line);
      var answer = JSON.createObjectNode();
      if (request.has("texts")) {
        var all = answer.putArray("terms");
        var language = Language.fromLanguageTag(request.get("language").asText());
        var parameters = new LinguisticsParameters(null, language, StemMode.BEST, true, true);
        for (JsonNode text : request.get("texts")) {
          var terms = all.addArray();
          for (var token : LINGUISTICS.getTokenizer().tokenize(text.asText(), parameters)) {
            if (token.isIndexable()) terms.add(token.getTokenString());
          }
        }
      } else {
        IndexFacts facts = facts(request.get("schema").asText());
        var trees = answer.putArray("trees");
        for (JsonNode query : request.get("queries")) trees.add(read(query, facts));
      }
      System.out.write(JSON.writeValueAsBytes(answer));
      System.out.println();
    }
  }

  private static IndexFacts facts(String schema) throws Exception {
    var built = ApplicationBuilder.createFromString(schema);
    var config = new IndexInfoConfig.Builder();
    new DerivedConfiguration(built.getSchema(), built.getRankProfileRegistry())
        .getIndexInfo()
        .getConfig(config);
    var clusters = Map.of("store", List.of(built.getSchema().getName()));
    return new IndexFacts(new IndexModel(config.build(), clusters));
  }

  private static String read(JsonNode keys, IndexFacts facts) {
    var url = new StringBuilder("?");
    keys.fields()
        .forEachRemaining(
            key -> {
              String value = URLEncoder.encode(key.getValue().asText(), StandardCharsets.UTF_8);
              url.append(key.getKey()).append('=').append(value).append('&');
            });
    var chain =
        new Chain<com.yahoo.search.Searcher>(
            new MinimalQueryInserter(LINGUISTICS),
            new RecallSearcher(),
            new NGramSearcher(LINGUISTICS),
            new StemmingSearcher(LINGUISTICS),
            new NormalizingSearcher(LINGUISTICS),
            new VespaLowercasingSearcher(new LowercasingConfig.Builder().build()));
    try {
      var query = new Query(url.toString());
      var context = Execution.Context.createContextStub(null, facts, SETTINGS, LINGUISTICS);
      if (new Execution(chain, context).search(query).hits().getError() != null) return null;
      if (QueryCanonicalizer.canonicalize(query) != null) return "false";
      return spell(query.getModel().getQueryTree().getRoot(), false, facts.newSession(query));
    } catch (RuntimeException refusal) {
      return null;
    }
  }

  private static String spell(Item item, boolean isInTerm, IndexFacts.Session facts) {
    if (item instanceof TrueItem || item instanceof FalseItem) return item.toString().toLowerCase();
    String text = item instanceof CompositeItem parent ? spell(parent, facts) : leaf(item, facts);
    boolean isOperator = item instanceof CompositeItem && !(item instanceof TaggableItem);
    if (isInTerm || isOperator) return text;
    if (item.getWeight() != 100) text += "!" + item.getWeight();
    return item.isRanked() ? text : "{unranked}" + text;
  }

  private static String spell(CompositeItem parent, IndexFacts.Session facts) {
    String name =
        switch (parent.getItemType()) {
          case WEAK_AND -> "weakAnd";
          case SAME_ELEMENT -> "sameElement";
          case NEAR, ONEAR ->
              parent.getItemType().name().toLowerCase() + "/" + ((NearItem) parent).getDistance();
          default -> parent.getItemType().name().toLowerCase();
        };
    boolean isTerm = name.equals("phrase") || name.equals("equiv");
    List<String> parts = new ArrayList<>();
    for (Item child : parent.items()) {
      String part = spell(child, isTerm, facts);
      // A word of several tokens is an operator of its own kind, which rankex does without.
      boolean merges = List.of("and", "phrase").contains(name) && part.startsWith(name + "(");
      parts.add(merges ? part.substring(name.length() + 1, part.lastIndexOf(')')) : part);
    }
    return name + "(" + String.join(", ", parts) + ")";
  }

  private static String leaf(Item item, IndexFacts.Session facts) {
    String name = ((HasIndexItem) item).getFieldName();
    String index = (name.isEmpty() ? "default" : name) + ":";
    if (item instanceof WordAlternativesItem forms) {
      var words = new TreeSet<String>();
      forms.getAlternatives().forEach(form -> words.add(index + form.word.toLowerCase()));
      return "equiv(" + String.join(", ", words) + ")";
    }
    String text = ((TermItem) item).getIndexedString();
    if (text.matches("[\\[<>].*") && item instanceof IntItem range) {
      return index + "range(" + bound(range.getFromLimit(), ">") + ";" + bound(range.getToLimit(), "<") + ")";
    }
    if (facts.getIndex(index.substring(0, index.length() - 1)).isAttribute()) {
      for (String kind : List.of("prefix", "suffix", "substring")) {
        if (item.getName().equalsIgnoreCase(kind)) return index + kind + "(" + text + ")";
      }
    } else if (item instanceof IntItem) {
      // As a content node does for an index.
      String[] parts = text.replace("-", "").split("\\.");
      if (parts.length > 1) return "phrase(" + index + parts[0] + ", " + index + parts[1] + ")";
      return index + parts[0];
    }
    return index + text;
  }

  private static String bound(Limit limit, String open) {
    return limit.isInfinite() ? "" : (limit.isInclusive() ? "" : open) + limit.number();
  }
}
