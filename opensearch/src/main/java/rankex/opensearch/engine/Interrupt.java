package rankex.opensearch.engine;

import java.util.function.IntSupplier;
import org.opensearch.common.unit.TimeValue;
import org.opensearch.tasks.CancellableTask;
import org.opensearch.tasks.Task;

/** Whether a search is still wanted. Native code asks now and then. */
public final class Interrupt implements IntSupplier {
  public static final Interrupt NEVER = new Interrupt(null, null);

  private final long start = System.nanoTime();
  private final Task task;
  private final long allowedNanos;

  /** The timeout runs from now; null or a negative one is none. */
  public Interrupt(Task task, TimeValue timeout) {
    this.task = task;
    this.allowedNanos =
        timeout == null || timeout.duration() < 0 ? Long.MAX_VALUE : timeout.nanos();
  }

  @Override
  public int getAsInt() {
    if (task instanceof CancellableTask cancellable && cancellable.isCancelled()) {
      return Native.CANCELLED;
    }
    return System.nanoTime() - start > allowedNanos ? Native.DEADLINE_EXCEEDED : 0;
  }

  /** Throws what native code would. */
  public void check() {
    int code = getAsInt();
    if (code != 0) {
      throw Engine.toException(
          code,
          code == Native.CANCELLED ? "the query was cancelled" : "the query ran past its deadline");
    }
  }
}
