#include "optimizer/flatten_concats.h"

#include "absl/container/flat_hash_set.h"
#include "optimizer/rewrite.h"

namespace rankex {

Graph FlattenConcats(Graph graph, Report& report) {
  // An inner concatenation is absorbed if nothing else needs it, and if it rounds no differently.
  const Uses uses(graph);
  absl::flat_hash_set<NodeId> absorbed;
  for (const NodeId id : graph.Reachable(graph.outputs())) {
    const Node& outer = graph[id];
    if (outer.op != Op::kConcat || !outer.type->is_dense()) continue;
    for (const NodeId operand : outer.operands) {
      const Node& inner = graph[operand];
      if (inner.op == Op::kConcat && uses[operand] == 1 &&
          inner.Get<Dimension>().name == outer.Get<Dimension>().name &&
          inner.type->cell_type() == outer.type->cell_type()) {
        absorbed.insert(operand);
      }
    }
  }

  std::vector<NodeId> replacements(graph.size());
  Rewrite(graph, [&](NodeId original, NodeId id) {
    if (graph[id].op != Op::kConcat || absorbed.contains(original)) {
      return replacements[original] = id;
    }
    Node flat{.op = Op::kConcat, .detail = graph[id].detail};
    for (std::vector<NodeId> pending = {original}; !pending.empty();) {
      const NodeId part = pending.back();
      pending.pop_back();
      if (part != original && !absorbed.contains(part)) {
        flat.operands.push_back(replacements[part]);
        continue;
      }
      if (part != original) report.Count("Flattened concats");
      pending.insert(pending.end(), graph[part].operands.rbegin(), graph[part].operands.rend());
    }
    return replacements[original] = graph.Add(std::move(flat), graph.type(id));
  });
  return graph;
}

}  // namespace rankex
