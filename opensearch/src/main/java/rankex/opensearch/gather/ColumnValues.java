package rankex.opensearch.gather;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.lucene.geo.GeoEncodingUtils;
import org.apache.lucene.index.BinaryDocValues;
import org.apache.lucene.index.DocValues;
import org.apache.lucene.index.SortedNumericDocValues;
import org.apache.lucene.index.SortedSetDocValues;
import org.apache.lucene.util.BytesRef;
import org.opensearch.index.fielddata.IndexNumericFieldData;
import org.opensearch.index.fielddata.SortedNumericDoubleValues;
import org.opensearch.index.mapper.DateFieldMapper.DateFieldType;
import org.opensearch.index.mapper.MappedFieldType;
import org.opensearch.index.query.QueryShardContext;
import rankex.opensearch.Json;
import rankex.opensearch.engine.Profile;
import rankex.opensearch.engine.Window;
import rankex.opensearch.field.TensorFieldMapper;

/** Reads doc values, unless they lose something: they sort a list, and may round a number. */
final class ColumnValues {
  private static final Set<String> WHOLE =
      Set.of("byte", "short", "integer", "long", "unsigned_long");
  private static final Set<String> ROUNDING = Set.of("half_float", "scaled_float");

  private final QueryShardContext shard;
  private final Mapping mapping;
  private final FedValues fed;
  private final boolean isInline;

  ColumnValues(QueryShardContext shard, Mapping mapping, FedValues fed, boolean isInline) {
    this.shard = shard;
    this.mapping = mapping;
    this.fed = fed;
    this.isInline = isInline;
  }

  /** Null if the field has no doc values that are exact for the source's type. */
  Values of(Profile.Source source, MappedFieldType mapped, String distanceMetric) {
    if (!(source.type() instanceof String type) || !mapped.hasDocValues()) {
      return null;
    }
    if (mapped instanceof TensorFieldMapper.Type tensor && !type.isEmpty()) {
      if (!tensor.tensorType().equals(type)) {
        throw mapping.refusal(
            source.name(), "is " + tensor.tensorType() + ", but the schema has " + type);
      }
      return tensors(tensor.name());
    }
    if (KnnVectors.isOne(mapped)) {
      return KnnVectors.of(mapped)
          .values(type, isInline || distanceMetric.endsWith("angular"), shard, mapping);
    }
    String kept = mapped.typeName();
    boolean isNumber = List.of("long", "float", "double").contains(type);
    if (isNumber && mapped instanceof DateFieldType date) {
      return seconds(date, type.equals("long"));
    }
    if (type.equals("long") && WHOLE.contains(kept)) {
      return integers(mapped.name(), kept.equals("unsigned_long"));
    }
    if (type.equals("string") && kept.equals("constant_keyword")) {
      return constant(String.valueOf(mapping.optionsOf(mapped.name()).get("value")));
    }
    boolean isExact =
        switch (type) {
          case "bool" -> kept.equals("boolean");
          case "long", "float", "double" ->
              kept.equals("double") || kept.equals(type) || (isInline && ROUNDING.contains(kept));
          case "string" -> kept.equals("keyword") && !mapping.changesKeywords(mapped.name());
          case "position" -> kept.equals("geo_point");
          default -> false;
        };
    if (!isExact) {
      return null;
    }
    return switch (type) {
      case "string" -> strings(mapped);
      case "position" -> positions(source, mapped.name());
      default -> numbers(mapped);
    };
  }

  private static Values tensors(String name) {
    return new Values(
        Window.Form.TENSORS,
        segment -> {
          BinaryDocValues values = DocValues.getBinary(segment.reader(), name);
          return (doc, hit, window) -> {
            boolean isSet = values.advanceExact(doc);
            if (isSet) {
              window.addTensor(values.binaryValue());
            }
            return isSet;
          };
        });
  }

  private Values numbers(MappedFieldType mapped) {
    IndexNumericFieldData data = shard.getForField(mapped);
    return new Values(
        Window.Form.NUMBERS,
        segment -> {
          SortedNumericDoubleValues values = data.load(segment).getDoubleValues();
          return (doc, hit, window) -> {
            boolean isSet = values.advanceExact(doc);
            if (isSet) {
              mapping.expectOne(mapped.name(), values.docValueCount());
              window.addNumber(values.nextValue());
            }
            return isSet;
          };
        });
  }

  private interface LongWriter {
    void add(long value, Window window);
  }

  private Values longs(String name, Window.Form form, LongWriter writer) {
    return new Values(
        form,
        segment -> {
          SortedNumericDocValues values = DocValues.getSortedNumeric(segment.reader(), name);
          return (doc, hit, window) -> {
            boolean isSet = values.advanceExact(doc);
            if (isSet) {
              mapping.expectOne(name, values.docValueCount());
              writer.add(values.nextValue(), window);
            }
            return isSet;
          };
        });
  }

  private Values integers(String name, boolean isUnsigned) {
    return longs(
        name,
        Window.Form.INTEGERS,
        (value, window) -> {
          if (isUnsigned && value < 0) {
            throw mapping.refusal(
                name, "has " + Long.toUnsignedString(value) + ", which is too large for a long");
          }
          window.addInteger(value);
        });
  }

  private Values seconds(DateFieldType date, boolean isWhole) {
    long ticks = FedValues.ticksPerSecond(date);
    return isWhole
        ? longs(
            date.name(),
            Window.Form.INTEGERS,
            (time, window) -> window.addInteger(Math.floorDiv(time, ticks)))
        : longs(
            date.name(),
            Window.Form.NUMBERS,
            (time, window) -> window.addNumber(FedValues.seconds(time, ticks)));
  }

  private static Values constant(String text) {
    BytesRef bytes = new BytesRef(text);
    return new Values(
        Window.Form.STRINGS,
        segment ->
            (doc, hit, window) -> {
              window.addSized(bytes);
              return true;
            });
  }

  private Values strings(MappedFieldType mapped) {
    return new Values(
        Window.Form.STRINGS,
        segment -> {
          SortedSetDocValues values = DocValues.getSortedSet(segment.reader(), mapped.name());
          Map<Long, BytesRef> known = new HashMap<>();
          return (doc, hit, window) -> {
            if (!values.advanceExact(doc)) {
              return false;
            }
            mapping.expectOne(mapped.name(), values.docValueCount());
            long term = values.nextOrd();
            if (!known.containsKey(term)) {
              known.put(term, BytesRef.deepCopyOf(values.lookupOrd(term)));
            }
            window.addSized(known.get(term));
            return true;
          };
        });
  }

  /**
   * Doc values round an angle down, by up to a twelfth of the millionth of a degree to which
   * ranking rounds it. Where that leaves the result open, _source decides if it can.
   */
  private Values positions(Profile.Source source, String name) {
    Values.Source exact = mapping.whyNotInSource(name) == null ? fed.ofSource(source, name) : null;
    return new Values(
        Window.Form.JSON,
        segment -> {
          SortedNumericDocValues values = DocValues.getSortedNumeric(segment.reader(), name);
          Values.Cursor asFed = exact != null ? exact.open(segment) : null;
          return (doc, hit, window) -> {
            if (!values.advanceExact(doc)) {
              return false;
            }
            mapping.expectOne(name, values.docValueCount());
            long both = values.nextValue();
            double latitude = GeoEncodingUtils.decodeLatitude((int) (both >> 32));
            double longitude = GeoEncodingUtils.decodeLongitude((int) both);
            if (asFed != null && !(isSettled(latitude, 180) && isSettled(longitude, 360))) {
              return asFed.add(doc, hit, window);
            }
            Object position = FedValues.position(latitude, longitude);
            window.addSized(Json.print(Map.of(source.name(), position)).toBytesRef());
            return true;
          };
        });
  }

  private static boolean isSettled(double angle, int range) {
    double step = range * 0x1p-32;
    double slack = step / 1024;
    return Math.round((angle - slack) * 1e6) == Math.round((angle + step + slack) * 1e6);
  }
}
