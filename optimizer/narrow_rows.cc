#include "optimizer/narrow_rows.h"

#include "absl/container/flat_hash_map.h"
#include "optimizer/fused.h"
#include "optimizer/rewrite.h"
#include "optimizer/rows.h"

namespace rankex {
namespace {

struct Narrowing {
  Row row;
  OperandRows operands;
};

absl::flat_hash_map<NodeId, Narrowing> FindNarrowings(const Graph& graph) {
  std::vector<bool> is_whole(graph.size());
  absl::flat_hash_map<NodeId, Row> wanted;
  const auto want = [&](NodeId id, const std::optional<Row>& row) {
    if (!row || wanted.try_emplace(id, *row).first->second != *row) is_whole[id] = true;
  };
  for (const NodeId output : graph.outputs()) want(output, {});
  absl::flat_hash_map<NodeId, Narrowing> narrowings;
  const std::vector<NodeId> ids = graph.Reachable(graph.outputs());
  for (auto id = ids.rbegin(); id != ids.rend(); ++id) {
    const Node& node = graph[*id];
    if (node.body != kNoNode) want(node.body, {});
    const Row row = is_whole[*id] ? Row() : wanted.at(*id);
    const auto rows = is_whole[*id] ? std::nullopt : FindOperandRows(graph, node, row.dimension);
    if (rows) narrowings[*id] = {row, *rows};
    for (size_t i = 0; i < node.operands.size(); ++i) {
      if (!rows) {
        want(node.operands[i], i == 0 ? FindRowRead(graph, node) : std::nullopt);
      } else {
        want(node.operands[i],
             (*rows)[i].empty() ? std::nullopt : std::optional(Row{(*rows)[i], row.index}));
      }
    }
  }
  return narrowings;
}

NodeId AddSlice(Graph& graph, NodeId tensor, const Row& row) {
  std::vector<ViewAxis> axes = AxesOf(graph.type(tensor));
  for (ViewAxis& axis : axes) {
    if (axis.dimension.name == row.dimension) axis.dimension.size = 1;
  }
  return AddView(graph, tensor, axes,
                 static_cast<int64_t>(row.index * graph.type(tensor).Stride(row.dimension)));
}

}  // namespace

Graph NarrowRows(Graph graph, Report& report) {
  const absl::flat_hash_map<NodeId, Narrowing> narrowings = FindNarrowings(graph);
  if (narrowings.empty()) return graph;
  report.Count("Values narrowed to one row", static_cast<int>(narrowings.size()));
  absl::flat_hash_map<NodeId, NodeId> narrowed;
  // A narrowed node keeps its whole form as its replacement, which in the end nothing reads.
  Rewrite(graph, [&](NodeId original, NodeId id) {
    const Node& node = graph[id];
    const NodeIds& old_operands = graph[original].operands;
    const auto found = narrowings.find(original);
    if (found == narrowings.end()) {
      if (old_operands.empty() || !narrowed.contains(old_operands[0])) return id;
      return ReadOnlyRow(graph, node, narrowings.at(old_operands[0]).row,
                         narrowed[old_operands[0]]);
    }
    const auto& [row, rows] = found->second;
    NodeIds operands = node.operands;
    for (size_t i = 0; i < operands.size(); ++i) {
      if (rows[i].empty()) continue;
      operands[i] = narrowed.contains(old_operands[i])
                        ? narrowed[old_operands[i]]
                        : AddSlice(graph, operands[i], {rows[i], row.index});
    }
    narrowed[original] = WithRows(graph, node, {row.dimension, 1}, rows, std::move(operands));
    graph.SetOrigin(narrowed[original], graph.origin(original));
    return id;
  });
  return graph;
}

}  // namespace rankex
