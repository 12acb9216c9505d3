package rankex.opensearch.engine;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.stream.IntStream;
import org.apache.lucene.store.ByteArrayDataInput;
import org.apache.lucene.util.BytesRef;
import org.opensearch.common.lease.Releasable;

/** The values of the documents to rank, a run for each field, written into native memory. */
public final class Window implements Releasable {
  /** Those of rankex_values, in the order of their numbers. */
  public enum Form {
    NUMBERS,
    TENSORS,
    JSON,
    INTEGERS,
    STRINGS
  }

  /** What native code calls for values. */
  public interface Gatherer {
    /**
     * Replaces the window's contents, and gives its layout.
     *
     * @param inputs places among the profile's fields and then its features
     * @param rows places among the documents, ascending
     */
    int[] gather(int[] inputs, int[] rows) throws IOException;
  }

  /** Keeps the windows of earlier searches, since fresh memory costs a fault for each page. */
  public static final class Pool {
    private final Deque<Window> idle = new ConcurrentLinkedDeque<>();
    private final Engine engine;

    public Pool(Engine engine) {
      this.engine = engine;
      engine.onShortage(this::trim);
    }

    public Window take() {
      Window window = idle.pollFirst();
      return window != null ? window : new Window(this);
    }

    private void trim() {
      for (Window window; (window = idle.pollFirst()) != null; ) {
        window.free();
      }
    }
  }

  private static final int ALIGNMENT = 64;
  private static final int FIRST_BYTES = 64 << 10;
  private static final int MOST_BYTES = Integer.MAX_VALUE - ALIGNMENT;

  private static final BytesRef NOTHING = new BytesRef();

  /** Of a packed tensor: its version, and no labels. */
  private static final BytesRef DENSE_HEAD = new BytesRef(new byte[] {1, 0});

  private final Pool pool;
  private final long handle;
  private ByteBuffer bytes = ByteBuffer.allocate(0);
  private final List<BytesRef> heads = new ArrayList<>();
  private IntStream.Builder layout = IntStream.builder();
  private int start;
  private boolean ranOut;

  private Window(Pool pool) {
    this.pool = pool;
    this.handle = pool.engine.call("a window", Native::newBuffer);
  }

  public void clear() {
    bytes.clear();
    heads.clear();
    layout = IntStream.builder();
  }

  /** Starts the next run of values. */
  public void begin() {
    reserve(ALIGNMENT);
    start = (bytes.position() + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    bytes.position(start);
  }

  public void addNumber(double number) {
    reserve(Double.BYTES);
    bytes.putDouble(number);
  }

  public void addInteger(long number) {
    reserve(Long.BYTES);
    bytes.putLong(number);
  }

  /** A length and the bytes, as of JSON or a string. */
  public void addSized(BytesRef value) {
    reserve(Integer.BYTES + (long) value.length);
    bytes.putInt(value.length).put(value.bytes, value.offset, value.length);
  }

  /** Its cells go straight to where they are scored, and its head comes later. */
  public void addTensor(BytesRef packed) {
    ByteArrayDataInput length =
        new ByteArrayDataInput(packed.bytes, packed.offset + 1, packed.length - 1);
    int head = length.readVInt() + length.getPosition() - packed.offset;
    reserve(packed.length - head);
    bytes.put(packed.bytes, packed.offset + head, packed.length - head);
    heads.add(BytesRef.deepCopyOf(new BytesRef(packed.bytes, packed.offset, head)));
  }

  /** A dense tensor of floats. */
  public void addVector(FloatBuffer cells) {
    int size = cells.remaining() * Float.BYTES;
    reserve(size);
    bytes.asFloatBuffer().put(cells);
    bytes.position(bytes.position() + size);
    heads.add(DENSE_HEAD);
  }

  /** A dense tensor of int8 cells. */
  public void addVector(BytesRef cells) {
    reserve(cells.length);
    bytes.put(cells.bytes, cells.offset, cells.length);
    heads.add(DENSE_HEAD);
  }

  /** For a document that has no value. */
  public void addUnset(Form form) {
    switch (form) {
      case NUMBERS -> addNumber(Double.NaN);
      case INTEGERS -> addInteger(Long.MIN_VALUE);
      case TENSORS -> heads.add(NOTHING);
      case JSON, STRINGS -> addSized(NOTHING);
    }
  }

  @SuppressWarnings("EnumOrdinal")
  public void end(Form form) {
    int cellBytes = form == Form.TENSORS ? bytes.position() - start : 0;
    heads.forEach(this::addSized);
    heads.clear();
    layout.add(form.ordinal()).add(start).add(bytes.position() - start).add(cellBytes);
  }

  long handle() {
    return handle;
  }

  /** The members of each run's rankex_values. */
  public int[] layout() {
    return layout.build().toArray();
  }

  private void reserve(long more) {
    if (more <= bytes.remaining()) {
      return;
    }
    ranOut = true;
    int position = bytes.position();
    long needed = position + more;
    if (needed > MOST_BYTES) {
      throw new IllegalArgumentException("the window's values are over 2 GB; lower window_size");
    }
    int size = Math.clamp(needed + needed / 2, FIRST_BYTES, MOST_BYTES);
    bytes = pool.engine.call("a window", () -> Native.resize(handle, size));
    bytes.order(ByteOrder.nativeOrder()).position(position);
    ranOut = false;
  }

  private void free() {
    Native.freeBuffer(handle);
    pool.engine.report();
  }

  @Override
  public void close() {
    if (ranOut) {
      free();
      return;
    }
    clear();
    pool.idle.addFirst(this);
  }
}
