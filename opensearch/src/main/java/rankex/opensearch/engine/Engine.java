package rankex.opensearch.engine;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.lucene.util.BytesRef;
import org.opensearch.OpenSearchException;
import org.opensearch.OpenSearchStatusException;
import org.opensearch.common.settings.Setting;
import org.opensearch.common.settings.Settings;
import org.opensearch.core.common.breaker.CircuitBreaker;
import org.opensearch.core.rest.RestStatus;
import org.opensearch.core.tasks.TaskCancelledException;

/**
 * The way into native code. The library counts its own memory and refuses to pass the circuit
 * breaker's limit; this class keeps the breaker told, and turns errors into OpenSearch's.
 */
public final class Engine {
  /** The members of rankex_limits, in their order. 0 keeps the library's default. */
  public static final List<Setting<Long>> LIMITS =
      Stream.of("cells", "nesting", "nodes", "scratch_bytes")
          .map(
              name ->
                  Setting.longSetting(
                      "plugins.rankex.max_" + name, 0, 0, Setting.Property.NodeScope))
          .toList();

  final long[] limits;
  private final List<Runnable> trimmers = new CopyOnWriteArrayList<>();
  private volatile CircuitBreaker breaker;
  private long reportedBytes;

  public Engine(Settings settings) {
    limits = LIMITS.stream().mapToLong(limit -> limit.get(settings)).toArray();
    Native.load();
  }

  public void setBreaker(CircuitBreaker breaker) {
    this.breaker = breaker;
  }

  /** Has {@code trimmer} free what is only kept for speed, whenever memory runs out. */
  public void onShortage(Runnable trimmer) {
    trimmers.add(trimmer);
  }

  public long memoryInUse() {
    return Native.memoryInUse();
  }

  /** All that the process holds from malloc, counted or not, the JVM's own included. */
  public long mallocBytes() {
    return Native.mallocBytes();
  }

  /** Importing a model takes much memory for a moment, which each thread's arena would keep. */
  public void releaseFreePages() {
    Native.releaseFreePages();
  }

  /** Checks a tensor field's type, and gives its one spelling. */
  public String fieldType(String type) {
    return Native.text(call("a tensor type", () -> Native.fieldType(Native.bytes(type))));
  }

  /** What the index stores for a tensor in JSON; empty if the field is not set. */
  public byte[] pack(String type, String json) {
    return call("a tensor field", () -> Native.pack(Native.bytes(type), Native.bytes(json)));
  }

  /** The reverse: JSON that packs to the same tensor. */
  public byte[] unpack(String type, BytesRef packed) {
    byte[] bytes = BytesRef.deepCopyOf(packed).bytes;
    return call("a tensor field", () -> Native.unpack(Native.bytes(type), bytes));
  }

  /** The work may be done twice. */
  <T> T call(String purpose, Supplier<T> work) {
    long limit = breaker.getLimit();
    Native.setMemoryLimit(limit < 0 ? Long.MAX_VALUE : limit);
    for (boolean isFirstTry = true; ; isFirstTry = false) {
      long refusals = Native.memoryRefusals();
      try {
        return work.get();
      } catch (Native.Failure failure) {
        if (failure.code == Native.RESOURCE_EXHAUSTED && Native.memoryRefusals() > refusals) {
          if (trim() && isFirstTry) {
            continue;
          }
          breaker.circuitBreak(purpose, Native.memoryWanted());
        }
        throw toException(failure.code, failure.getMessage());
      } finally {
        report();
      }
    }
  }

  /** Whether that has freed anything. */
  private boolean trim() {
    long before = Native.memoryInUse();
    trimmers.forEach(Runnable::run);
    return Native.memoryInUse() < before;
  }

  /** To be called when memory has been freed. */
  synchronized void report() {
    long bytes = Native.memoryInUse();
    breaker.addWithoutBreaking(bytes - reportedBytes);
    reportedBytes = bytes;
  }

  static RuntimeException toException(int code, String message) {
    return switch (code) {
      case Native.INVALID, Native.NOT_FOUND, Native.RESOURCE_EXHAUSTED ->
          new IllegalArgumentException(message);
      case Native.DEADLINE_EXCEEDED ->
          new OpenSearchStatusException(message, RestStatus.GATEWAY_TIMEOUT);
      case Native.CANCELLED -> new TaskCancelledException(message);
      default -> new OpenSearchException("{}", message);
    };
  }
}
