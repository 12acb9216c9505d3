package rankex.opensearch.search;

import java.io.IOException;
import java.util.List;
import org.apache.lucene.index.LeafReaderContext;
import org.apache.lucene.index.ReaderUtil;
import org.apache.lucene.search.ScoreDoc;
import rankex.opensearch.engine.Interrupt;
import rankex.opensearch.engine.Window;

/** Where a shard finds one field's or feature's values. */
record Values(Window.Form form, Source source) {
  /** Opens a segment. */
  interface Source {
    Writer open(LeafReaderContext segment) throws IOException;
  }

  /** Adds a document's value. Documents come in ascending order. */
  interface Writer {
    void write(int docInSegment, ScoreDoc hit, Window window) throws IOException;
  }

  private static final int HITS_BETWEEN_CHECKS = 256;

  /** Adds a run of values for hits that are sorted by document. */
  void gather(List<LeafReaderContext> segments, ScoreDoc[] hits, Window window, Interrupt interrupt)
      throws IOException {
    window.begin();
    for (int i = 0; i < hits.length; ) {
      LeafReaderContext segment = segments.get(ReaderUtil.subIndex(hits[i].doc, segments));
      int end = segment.docBase + segment.reader().maxDoc();
      for (Writer writer = source.open(segment); i < hits.length && hits[i].doc < end; i++) {
        if (i % HITS_BETWEEN_CHECKS == 0) {
          interrupt.check();
        }
        writer.write(hits[i].doc - segment.docBase, hits[i], window);
      }
    }
    window.end(form);
  }
}
