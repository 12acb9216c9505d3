package rankex.opensearch.gather;

import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.lucene.index.BinaryDocValues;
import org.apache.lucene.index.ByteVectorValues;
import org.apache.lucene.index.DocValues;
import org.apache.lucene.index.FieldInfo;
import org.apache.lucene.index.FloatVectorValues;
import org.apache.lucene.index.KnnVectorValues;
import org.apache.lucene.index.LeafReader;
import org.apache.lucene.util.BytesRef;
import org.opensearch.index.mapper.MappedFieldType;
import org.opensearch.index.query.QueryShardContext;
import rankex.opensearch.engine.Window;

/**
 * A knn_vector field of the k-NN plugin. Its values are Lucene's, but its type is a class that
 * another plugin cannot link to.
 *
 * @param cells a vector of bits has one for each eight
 * @param isNormalized whether the index scales each vector to length 1, as Faiss does for cosines
 */
public record KnnVectors(String name, boolean hasFloats, int cells, boolean isNormalized) {
  private static final Pattern VECTOR = Pattern.compile("tensor<(\\w+)>\\([^,{]+\\[(\\d+)\\]\\)");

  public static boolean isOne(MappedFieldType field) {
    return field.typeName().equals("knn_vector");
  }

  public static KnnVectors of(MappedFieldType field) {
    try {
      String kind = field.getClass().getMethod("getVectorDataType").invoke(field).toString();
      Method config = field.getClass().getMethod("getKnnMappingConfig");
      int size =
          (Integer) config.getReturnType().getMethod("getDimension").invoke(config.invoke(field));
      return new KnnVectors(
          field.name(),
          kind.equals("FLOAT"),
          kind.equals("BINARY") ? size / 8 : size,
          normalizes(field));
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("cannot read the k-NN field [" + field.name() + "]", e);
    }
  }

  /** A query's vector is treated as the documents' are. */
  private static boolean normalizes(MappedFieldType field) throws ReflectiveOperationException {
    Method transform = field.getClass().getMethod("transformQueryVector", float[].class);
    try {
      return ((float[]) transform.invoke(field, (Object) new float[] {2}))[0] != 2;
    } catch (InvocationTargetException e) {
      return false; // A field without a graph takes no such query.
    }
  }

  public String tensorType() {
    return "tensor<%s>(x[%s])".formatted(cellType(), cells);
  }

  private String cellType() {
    return hasFloats ? "float" : "int8";
  }

  /** Null if the type must come from _source. `takesDirection` says that lengths do not count. */
  Values values(String type, boolean takesDirection, QueryShardContext shard, Mapping mapping) {
    if (isNormalized && !takesDirection) {
      // With this setting, _source is made from the stored vectors.
      if (shard
          .getIndexSettings()
          .getSettings()
          .getAsBoolean("index.knn.derived_source.enabled", false)) {
        throw mapping.refusal(
            name,
            "keeps its vectors only scaled to length 1; to rank by those, give the schema's field an angular distance-metric");
      }
      return null;
    }
    Matcher vector = VECTOR.matcher(type);
    if (!vector.matches() || !vector.group(1).equals(cellType())) {
      return null;
    }
    if (!vector.group(2).equals(String.valueOf(cells))) {
      throw mapping.refusal(name, "is " + tensorType() + ", but the schema has " + type);
    }
    return new Values(Window.Form.TENSORS, segment -> open(segment.reader()));
  }

  private Values.Cursor open(LeafReader reader) throws IOException {
    FieldInfo info = reader.getFieldInfos().fieldInfo(name);
    if (info == null || !info.hasVectorValues()) {
      return fromDocValues(DocValues.getBinary(reader, name));
    }
    KnnVectorValues values =
        hasFloats ? reader.getFloatVectorValues(name) : reader.getByteVectorValues(name);
    if (values == null) {
      return (doc, hit, window) -> false;
    }
    KnnVectorValues.DocIndexIterator places = values.iterator();
    return (doc, hit, window) -> {
      if (!FeatureValues.reaches(places, doc)) {
        return false;
      }
      if (values instanceof FloatVectorValues floats) {
        window.addVector(FloatBuffer.wrap(floats.vectorValue(places.index())));
      } else {
        window.addVector(new BytesRef(((ByteVectorValues) values).vectorValue(places.index())));
      }
      return true;
    };
  }

  /** An index without graphs has them there, with floats big-endian. */
  private Values.Cursor fromDocValues(BinaryDocValues values) {
    return (doc, hit, window) -> {
      if (!values.advanceExact(doc)) {
        return false;
      }
      BytesRef bytes = values.binaryValue();
      if (hasFloats) {
        window.addVector(ByteBuffer.wrap(bytes.bytes, bytes.offset, bytes.length).asFloatBuffer());
      } else {
        window.addVector(bytes);
      }
      return true;
    };
  }
}
