package rankex.opensearch.gather;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.lucene.index.LeafReaderContext;
import org.apache.lucene.search.IndexSearcher;
import org.apache.lucene.search.ScoreDoc;
import rankex.opensearch.engine.Interrupt;
import rankex.opensearch.engine.Profile;
import rankex.opensearch.engine.Window;

/** Gives native code the values of one window's hits, as it asks for them. */
public final class Gatherer implements Window.Gatherer {
  /** A field or a feature. */
  interface Input {
    void gather(Values.Run run) throws IOException;
  }

  private final List<Input> inputs = new ArrayList<>();
  private final FieldValues fields;
  private final List<LeafReaderContext> segments;
  private final ScoreDoc[] hits;
  private final Window window;
  private final Interrupt interrupt;
  private long nanos;

  /** The hits are sorted by document. Refuses an input that the shard cannot give. */
  public Gatherer(
      Profile profile,
      FieldValues fields,
      FeatureValues features,
      IndexSearcher searcher,
      ScoreDoc[] hits,
      Window window,
      Interrupt interrupt)
      throws IOException {
    long start = System.nanoTime();
    this.fields = fields;
    this.segments = searcher.getIndexReader().leaves();
    this.hits = hits;
    this.window = window;
    this.interrupt = interrupt;
    profile.fields().forEach(field -> inputs.add(fields.of(field)));
    for (Profile.Feature feature : profile.features()) {
      Values values = features.of(feature, searcher);
      inputs.add(run -> values.gather(run, run.all()));
    }
    nanos = System.nanoTime() - start;
  }

  /** The time that it has taken. */
  public long nanos() {
    return nanos;
  }

  @Override
  public int[] gather(int[] wanted, int[] rows) throws IOException {
    long start = System.nanoTime();
    ScoreDoc[] chosen = new ScoreDoc[rows.length];
    for (int i = 0; i < rows.length; i++) {
      chosen[i] = hits[rows[i]];
    }
    window.clear();
    Values.Run run = new Values.Run(segments, chosen, window, interrupt);
    for (int input : wanted) {
      inputs.get(input).gather(run);
    }
    fields.forgetSources();
    nanos += System.nanoTime() - start;
    return window.layout();
  }
}
