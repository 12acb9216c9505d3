package rankex.opensearch.engine;

import org.opensearch.common.lease.Releasable;
import org.opensearch.common.util.concurrent.AbstractRefCounted;

/**
 * A native object with several users, each of whom closes it once. The last one frees it, so a
 * query keeps what it began with, however soon that is replaced.
 */
abstract class Shared extends AbstractRefCounted implements Releasable {
  final Engine engine;
  final long handle;

  Shared(String name, Engine engine, long handle) {
    super(name);
    this.engine = engine;
    this.handle = handle;
  }

  abstract void free();

  @Override
  public final void close() {
    decRef();
  }

  @Override
  protected final void closeInternal() {
    free();
    engine.report();
  }
}
