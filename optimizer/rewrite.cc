#include "optimizer/rewrite.h"

namespace rankex {

NodeId Rebuild(Graph& graph, NodeId id, absl::FunctionRef<NodeId(NodeId)> replacement) {
  const Node& original = graph[id];
  NodeIds operands = original.operands;
  for (NodeId& operand : operands) operand = replacement(operand);
  const NodeId body = original.body == kNoNode ? kNoNode : replacement(original.body);
  if (operands == original.operands && body == original.body) return id;
  Node node = original;
  node.operands = std::move(operands);
  node.body = body;
  return graph.Add(std::move(node), *original.type);
}

void Rewrite(Graph& graph, absl::FunctionRef<NodeId(NodeId, NodeId)> rule) {
  std::vector<NodeId> replacements(graph.size());
  for (const NodeId id : graph.Reachable(graph.outputs())) {
    replacements[id] =
        rule(id, Rebuild(graph, id, [&](NodeId part) { return replacements[part]; }));
    if (replacements[id] != id) graph.SetOrigin(replacements[id], graph.origin(id));
  }
  std::vector<NodeId> outputs = graph.outputs();
  for (NodeId& output : outputs) output = replacements[output];
  graph.set_outputs(std::move(outputs));
}

Uses::Uses(const Graph& graph) : counts_(graph.size()) {
  for (const NodeId output : graph.outputs()) ++counts_[output];
  for (const NodeId id : graph.Reachable(graph.outputs())) {
    for (const NodeId operand : graph[id].operands) ++counts_[operand];
    if (graph[id].body != kNoNode) ++counts_[graph[id].body];
  }
}

}  // namespace rankex
