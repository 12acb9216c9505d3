package rankex.opensearch.field;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import org.opensearch.cluster.metadata.IndexMetadata;
import org.opensearch.cluster.metadata.MappingMetadata;
import rankex.opensearch.Json;

/**
 * A tensor field that its index leaves out of _source. Whatever rebuilds a document from there
 * would erase it.
 */
record LeftOutTensor(String name, String type, boolean isNested) {
  /** Every update asks, and a mapping is slow to parse. */
  private static final Map<MappingMetadata, List<LeftOutTensor>> KNOWN =
      Collections.synchronizedMap(new WeakHashMap<>());

  /** None if there is no such index. */
  static List<LeftOutTensor> in(IndexMetadata index) {
    return index == null || index.mapping() == null
        ? List.of()
        : KNOWN.computeIfAbsent(index.mapping(), LeftOutTensor::list);
  }

  private static List<LeftOutTensor> list(MappingMetadata metadata) {
    Map<String, Object> mapping = metadata.sourceAsMap();
    Map<String, Object> source = Json.object(mapping.getOrDefault("_source", Map.of()));
    SourceFilter filter =
        new SourceFilter(
            Json.strings(source.getOrDefault("includes", List.of())),
            Json.strings(source.getOrDefault("excludes", List.of())));
    List<LeftOutTensor> tensors = new ArrayList<>();
    addAll(mapping, "", false, tensors);
    return tensors.stream().filter(tensor -> !filter.keeps(tensor.name)).toList();
  }

  private static void addAll(
      Map<String, Object> object, String prefix, boolean isNested, List<LeftOutTensor> tensors) {
    for (Map.Entry<String, Object> property :
        Json.object(object.getOrDefault("properties", Map.of())).entrySet()) {
      String name = prefix + property.getKey();
      Map<String, Object> field = Json.object(property.getValue());
      if (TensorFieldMapper.CONTENT_TYPE.equals(field.get("type"))) {
        tensors.add(new LeftOutTensor(name, (String) field.get("tensor_type"), isNested));
      }
      addAll(field, name + ".", isNested || "nested".equals(field.get("type")), tensors);
    }
  }
}
