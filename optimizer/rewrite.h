// What the passes share: a walk that rewrites a graph, and counts of uses.

#ifndef RANKEX_OPTIMIZER_REWRITE_H_
#define RANKEX_OPTIMIZER_REWRITE_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "expression/graph.h"

namespace rankex {

// Visits the nodes that the outputs need, operands first. `rule` gets a node, and the same node
// over its operands' replacements, and returns the replacement: `rebuilt` to change nothing.
void Rewrite(Graph& graph, absl::FunctionRef<NodeId(NodeId original, NodeId rebuilt)> rule);

// The node over other operands and another body, which must keep its type.
NodeId Rebuild(Graph& graph, NodeId id, absl::FunctionRef<NodeId(NodeId)> replacement);

// How often each node is an operand, a body or an output.
class Uses {
 public:
  explicit Uses(const Graph& graph);

  uint32_t operator[](NodeId id) const { return counts_[id]; }

 private:
  std::vector<uint32_t> counts_;
};

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_REWRITE_H_
