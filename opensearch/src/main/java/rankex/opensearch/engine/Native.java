package rankex.opensearch.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URISyntaxException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.function.IntSupplier;

/** The calls of rankex/shard.h, which native/jni.cc binds. Text is UTF-8. */
final class Native {
  /** An error of the C interface. */
  static final class Failure extends RuntimeException {
    private static final long serialVersionUID = 1;

    final int code;

    Failure(int code, byte[] message) {
      super(text(message));
      this.code = code;
    }
  }

  static final int INVALID = 1;
  static final int NOT_FOUND = 2;
  static final int RESOURCE_EXHAUSTED = 3;
  static final int DEADLINE_EXCEEDED = 4;
  static final int CANCELLED = 5;

  private Native() {}

  /** Loads the library from beside the plugin's jar, which is not on java.library.path. */
  @SuppressWarnings("restricted")
  static void load() {
    try {
      Path jar = Path.of(Native.class.getProtectionDomain().getCodeSource().getLocation().toURI());
      System.load(jar.resolveSibling("native/librankex_jni.so").toString());
    } catch (URISyntaxException | UnsatisfiedLinkError e) {
      throw new IllegalStateException(
          "rankex cannot load its native library; build the plugin on a system like this one", e);
    }
  }

  static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }

  static String text(byte[] bytes) {
    return new String(bytes, UTF_8);
  }

  static native long memoryInUse();

  static native long memoryRefusals();

  static native long memoryWanted();

  static native void setMemoryLimit(long bytes);

  static native long mallocBytes();

  static native void releaseFreePages();

  static native long newBuffer();

  static native ByteBuffer resize(long buffer, int size);

  static native void freeBuffer(long buffer);

  static native byte[] fieldType(byte[] type);

  static native byte[] pack(byte[] type, byte[] json);

  static native byte[] unpack(byte[] type, byte[] packed);

  static native long loadApplication(byte[][] paths, byte[][] contents, long[] limits);

  static native byte[] profileName(long application, int index);

  static native void freeApplication(long application);

  static native long compile(
      long application, byte[] name, byte[] expression, IntSupplier interrupt);

  static native byte[] describe(long profile);

  static native void trim(long profile);

  static native void freeProfile(long profile);

  static native Ranking rankWindow(
      long profile,
      byte[] body,
      int hits,
      IntSupplier interrupt,
      int documents,
      long buffer,
      Window.Gatherer gatherer,
      int flags);

  static native long globalDepth(long profile, byte[] body);

  static native Ranking rankRecords(
      long profile, byte[] body, int hits, IntSupplier interrupt, byte[][] records);
}
