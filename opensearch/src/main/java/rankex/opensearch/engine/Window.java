package rankex.opensearch.engine;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.opensearch.common.lease.Releasable;

/** The values of the documents to rank, a run for each field, written into native memory. */
public final class Window implements Releasable {
  /** Those of rankex_values, in the order of their numbers. */
  public enum Form {
    NUMBERS,
    TENSORS,
    JSON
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

  private final Pool pool;
  private final long handle;
  private ByteBuffer bytes = ByteBuffer.allocate(0);
  private int[] layout = {};
  private boolean ranOut;

  private Window(Pool pool) {
    this.pool = pool;
    this.handle = pool.engine.call("a window", Native::newBuffer);
  }

  /** Starts the next run of values. */
  @SuppressWarnings("EnumOrdinal")
  public void begin(Form form) {
    endRun();
    reserve(ALIGNMENT);
    bytes.position((bytes.position() + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
    layout = Arrays.copyOf(layout, layout.length + 3);
    layout[layout.length - 3] = form.ordinal();
    layout[layout.length - 2] = bytes.position();
  }

  public void addNumber(double number) {
    reserve(Double.BYTES);
    bytes.putDouble(number);
  }

  public void addBytes(byte[] value, int offset, int length) {
    reserve(Integer.BYTES + (long) length);
    bytes.putInt(length).put(value, offset, length);
  }

  long handle() {
    return handle;
  }

  /** The form, the start and the end of each run. */
  int[] layout() {
    endRun();
    return layout;
  }

  private void endRun() {
    if (layout.length > 0) {
      layout[layout.length - 1] = bytes.position();
    }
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
    bytes.clear();
    layout = new int[0];
    pool.idle.addFirst(this);
  }
}
