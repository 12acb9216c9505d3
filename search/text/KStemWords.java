import java.io.PrintWriter;
import java.lang.reflect.Field;
import java.util.Map;
import java.util.TreeSet;

/**
 * Writes the dictionary of Lucene's KStem as one C++ string, for kstem.cc. The build runs it
 * with Lucene on the class path and the file to write as its argument.
 */
final class KStemWords {
  public static void main(String[] arguments) throws Exception {
    Class<?> stemmer = Class.forName("org.apache.lucene.analysis.en.KStemmer");
    Map<?, ?> dictionary = (Map<?, ?>) read(stemmer, "dict_ht", null);
    TreeSet<String> lines = new TreeSet<>();
    for (Map.Entry<?, ?> word : dictionary.entrySet()) {
      Object entry = word.getValue();
      Object root = read(entry.getClass(), "root", entry);
      boolean isException = (Boolean) read(entry.getClass(), "exception", entry);
      String note = isException ? "=!" : root != null ? "=" + root : "";
      lines.add("\"" + new String((char[]) word.getKey()) + note + " \"");
    }
    try (PrintWriter out = new PrintWriter(arguments[0], "US-ASCII")) {
      lines.forEach(out::println);
    }
  }

  private static Object read(Class<?> owner, String name, Object instance) throws Exception {
    Field field = owner.getDeclaredField(name);
    field.setAccessible(true);
    return field.get(instance);
  }
}
