import ciir.umass.edu.learning.DenseDataPoint;
import ciir.umass.edu.learning.Ranker;
import ciir.umass.edu.learning.RankerFactory;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import org.apache.solr.core.SolrResourceLoader;
import org.apache.solr.ltr.feature.Feature;
import org.apache.solr.ltr.feature.ValueFeature;
import org.apache.solr.ltr.model.LTRScoringModel;
import org.apache.solr.ltr.norm.IdentityNormalizer;
import org.apache.solr.ltr.norm.Normalizer;
import org.noggit.ObjectBuilder;

/** For each MODEL, scores the rows of MODEL.rows with RankLib or Solr, and writes MODEL.scores. */
public class Scorer {
  static ToDoubleFunction<float[]> ranklib(String text) {
    Ranker ranker = new RankerFactory().loadRankerFromString(text);
    return row -> {
      StringBuilder line = new StringBuilder("0 qid:1");
      for (int i = 0; i < row.length; i++) line.append(" " + (i + 1) + ":" + row[i]);
      return ranker.eval(new DenseDataPoint(line.toString()));
    };
  }

  @SuppressWarnings("unchecked")
  static ToDoubleFunction<float[]> solr(String text) throws Exception {
    SolrResourceLoader loader = new SolrResourceLoader(Path.of("."));
    var json = (Map<String, Object>) ObjectBuilder.fromJSON(text);
    List<Feature> features = new ArrayList<>();
    List<Normalizer> norms = new ArrayList<>();
    for (var feature : (List<Map<String, Object>>) json.get("features")) {
      features.add(new ValueFeature((String) feature.get("name"), null));
      var norm = (Map<String, Object>) feature.get("norm");
      norms.add(
          norm == null
              ? IdentityNormalizer.INSTANCE
              : Normalizer.getInstance(
                  loader, (String) norm.get("class"), (Map<String, Object>) norm.get("params")));
    }
    var params = (Map<String, Object>) json.get("params");
    LTRScoringModel model =
        LTRScoringModel.getInstance(
            loader, (String) json.get("class"), "m", features, norms, "store", features, params);
    return row -> {
      // A feature that does not match has its default value.
      for (int i = 0; i < row.length; i++) row[i] = Float.isNaN(row[i]) ? 0 : row[i];
      model.normalizeFeaturesInPlace(row);
      return model.score(row);
    };
  }

  public static void main(String[] models) throws Exception {
    for (String model : models) {
      String text = Files.readString(Path.of(model));
      ToDoubleFunction<float[]> score = text.startsWith("##") ? ranklib(text) : solr(text);
      try (PrintWriter out = new PrintWriter(model + ".scores")) {
        for (String line : Files.readAllLines(Path.of(model + ".rows"))) {
          String[] words = line.replace("nan", "NaN").split(" ");
          float[] row = new float[words.length];
          for (int i = 0; i < row.length; i++) row[i] = (float) Double.parseDouble(words[i]);
          out.println(score.applyAsDouble(row));
        }
      }
    }
  }
}
