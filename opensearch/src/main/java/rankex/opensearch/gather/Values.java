package rankex.opensearch.gather;

import java.io.IOException;
import java.util.BitSet;
import java.util.List;
import org.apache.lucene.index.LeafReaderContext;
import org.apache.lucene.index.ReaderUtil;
import org.apache.lucene.search.ScoreDoc;
import rankex.opensearch.engine.Interrupt;
import rankex.opensearch.engine.Window;

/** Reads one field's or feature's values, and keeps its place from one run of hits to the next. */
final class Values {
  /** Opens a segment. */
  interface Source {
    Cursor open(LeafReaderContext segment) throws IOException;
  }

  /** Documents come in ascending order. */
  interface Cursor {
    /** Adds the document's value, or else says that it has none. */
    boolean add(int docInSegment, ScoreDoc hit, Window window) throws IOException;
  }

  /** Hits that are sorted by document, and where their values go. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Run(
      List<LeafReaderContext> segments, ScoreDoc[] hits, Window window, Interrupt interrupt) {
    BitSet all() {
      BitSet all = new BitSet();
      all.set(0, hits.length);
      return all;
    }
  }

  private static final int HITS_BETWEEN_CHECKS = 256;

  private final Window.Form form;
  private final Source source;
  private Cursor cursor;
  private int base;

  /** The documents that the cursor can still reach. */
  private int next;

  private int end;

  Values(Window.Form form, Source source) {
    this.form = form;
    this.source = source;
  }

  static Values none() {
    return new Values(Window.Form.JSON, segment -> (doc, hit, window) -> false);
  }

  /** Adds a value for each hit, but reads only the wanted. Gives those among them that had none. */
  BitSet gather(Run run, BitSet wanted) throws IOException {
    BitSet unset = new BitSet();
    Window window = run.window();
    window.begin();
    for (int i = 0; i < run.hits().length; i++) {
      if (i % HITS_BETWEEN_CHECKS == 0) {
        run.interrupt().check();
      }
      if (!wanted.get(i)) {
        window.addUnset(form);
      } else if (!add(run.hits()[i], run)) {
        window.addUnset(form);
        unset.set(i);
      }
    }
    window.end(form);
    return unset;
  }

  private boolean add(ScoreDoc hit, Run run) throws IOException {
    if (hit.doc < next || hit.doc >= end) {
      LeafReaderContext segment = run.segments().get(ReaderUtil.subIndex(hit.doc, run.segments()));
      cursor = source.open(segment);
      base = segment.docBase;
      end = base + segment.reader().maxDoc();
    }
    next = hit.doc + 1;
    return cursor.add(hit.doc - base, hit, run.window());
  }
}
