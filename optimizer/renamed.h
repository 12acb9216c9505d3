// A value seen through the renames and transposes that importers put between the parts of a
// formula.

#ifndef RANKEX_OPTIMIZER_RENAMED_H_
#define RANKEX_OPTIMIZER_RENAMED_H_

#include <map>
#include <string>

#include "expression/graph.h"

namespace rankex {

// What the formula calls each dimension of a dense node, but for those of size 1.
using Names = std::map<std::string, std::string>;

// `node` is never one that only renames.
class Renamed {
 public:
  // Dimensions that `names` lacks keep their own.
  Renamed(const Graph& graph, NodeId id, const Names& names = {});

  NodeId id() const { return id_; }
  const Node& node() const { return (*graph_)[id_]; }
  const Names& names() const { return names_; }
  // The size of the dimension that the formula calls so, or 0.
  size_t SizeOf(const std::string& name) const;

  // With the node's own names for what it has too. `reduced` names the one dimension that it sums.
  Renamed Operand(size_t index, const std::string& reduced = "") const;
  // Whether it is a join whose lambda is `op` on its operands in order.
  bool Is(ScalarOp op) const;

  // A view of it under the formula's names, or under those that `changes` has for them.
  NodeId View(Graph& graph, const Names& changes = {}) const;

  friend bool operator==(const Renamed&, const Renamed&) = default;

 private:
  bool StepIntoOperand();

  const Graph* graph_;
  NodeId id_;
  Names names_;
};

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_RENAMED_H_
