package rankex.opensearch.gather;

import java.util.BitSet;
import java.util.List;
import org.opensearch.common.logging.HeaderWarning;
import org.opensearch.index.mapper.DerivedFieldType;
import org.opensearch.index.mapper.MappedFieldType;
import org.opensearch.index.query.QueryShardContext;
import rankex.opensearch.engine.Profile;
import rankex.opensearch.engine.Window;
import rankex.opensearch.field.TensorFieldMapper;

/**
 * Decides where each attribute of one window comes from. That is doc values where those hold
 * exactly what was fed, and otherwise _source, which is as right and far slower.
 */
public final class FieldValues {
  private final Mapping mapping;
  private final FedValues fed;
  private final ColumnValues columns;

  /** Without an application, a field's type is whatever its mapping keeps. */
  public FieldValues(QueryShardContext shard, boolean isInline) {
    mapping = new Mapping(shard);
    fed = new FedValues(shard, mapping);
    columns = new ColumnValues(shard, mapping, fed, isInline);
  }

  public int sourceReads() {
    return fed.reads();
  }

  void forgetSources() {
    fed.forget();
  }

  Gatherer.Input of(Profile.Field field) {
    List<Profile.Source> sources = field.sources();
    if (!sources.isEmpty() && sources.stream().noneMatch(source -> mapping.has(source.name()))) {
      throw mapping.refusal(field.name(), "is not in the mapping");
    }
    if (field.type().isEmpty() || sources.size() == 1) {
      List<Values> all = sources.stream().map(source -> of(source, field)).toList();
      return run -> {
        for (Values values : all) {
          values.gather(run, run.all());
        }
      };
    }
    // The script runs only for the documents that do not bring its result.
    Values own = of(sources.getFirst(), field);
    List<Values> others = sources.stream().skip(1).map(source -> ifNeeded(source, field)).toList();
    return run -> {
      BitSet unset = own.gather(run, run.all());
      for (Values values : others) {
        if (!values.gather(run, unset).equals(unset)) {
          HeaderWarning.addWarning(
              "rankex runs the indexing script of [{}] for each search, which is slow; index its result",
              field.name());
        }
      }
    };
  }

  /** One that cannot be read is refused only when a document needs it. */
  private Values ifNeeded(Profile.Source source, Profile.Field field) {
    try {
      return of(source, field);
    } catch (IllegalArgumentException e) {
      return new Values(
          Window.Form.JSON,
          segment -> {
            throw e;
          });
    }
  }

  private Values of(Profile.Source source, Profile.Field field) {
    if (!mapping.has(source.name())) {
      return Values.none();
    }
    MappedFieldType mapped = mapping.find(source.name());
    if (mapped instanceof DerivedFieldType derived) {
      return new Values(Window.Form.JSON, fed.ofScript(source, derived));
    }
    String name = mapped != null ? mapped.name() : source.name();
    boolean mayHaveColumn = mapped != null && !mapping.isNested(name);
    Values column = mayHaveColumn ? columns.of(source, mapped, field.distanceMetric()) : null;
    if (column != null) {
      return column;
    }
    String advice = mapping.isNested(name) ? "" : advice(source.type());
    String fault = mapping.whyNotInSource(name);
    if (fault != null) {
      throw mapping.refusal(name, fault + ", and its mapping does not keep it exactly" + advice);
    }
    Values.Source values = fed.ofSource(source, name);
    // Text that a script reads is not meant to be a keyword.
    if (!advice.isEmpty() && source.name().equals(field.name())) {
      HeaderWarning.addWarning("rankex reads [{}] from _source, which is slow{}", name, advice);
    }
    return new Values(Window.Form.JSON, values);
  }

  private static String advice(Object type) {
    return switch (type instanceof String name ? name : "") {
      case "" -> "";
      case "bool" -> "; map it as boolean";
      case "string" -> "; map it as a plain keyword";
      case "position" -> "; map it as geo_point";
      case "long", "float", "double" -> "; map it as " + type;
      default -> "; map it as " + TensorFieldMapper.CONTENT_TYPE;
    };
  }
}
