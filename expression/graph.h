#ifndef RANKEX_EXPRESSION_GRAPH_H_
#define RANKEX_EXPRESSION_GRAPH_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "base/limits.h"
#include "expression/node.h"

namespace rankex {

// Typed expressions as immutable nodes. Adding a node that exists gives the same id again, so equal
// subexpressions are shared and ids compare by value. References to nodes stay valid as the graph
// grows. The functions of operations.h add nodes and check their types.
class Graph {
 public:
  explicit Graph(const Limits& limits = {});
  Graph(Graph&&) noexcept;
  Graph& operator=(Graph&&) noexcept;
  ~Graph();

  const Node& operator[](NodeId id) const;
  const TensorType& type(NodeId id) const { return *(*this)[id].type; }
  size_t size() const;
  const Limits& limits() const;

  // Trusts `type`, and works out the node's stage and variables.
  NodeId Add(Node node, const TensorType& type);

  NodeId AddNumber(double value);
  NodeId AddConstant(const Tensor& value);
  NodeId AddInput(Input input);

  // The values that the graph is for. The optimizer keeps them and nothing else.
  const std::vector<NodeId>& outputs() const;
  void set_outputs(std::vector<NodeId> outputs);

  // The nodes that `roots` need, bodies included, operands first.
  std::vector<NodeId> Reachable(absl::Span<const NodeId> roots) const;

  // A graph of only what `roots` need, with them as its outputs.
  Graph Extract(absl::Span<const NodeId> roots) const;

  // The function or constant that a node came from, for explanations; empty if it is not known.
  // It is no part of the node's identity, and the first one given stays.
  const std::string& origin(NodeId id) const;
  void SetOrigin(NodeId id, const std::string& name);

 private:
  struct Arena;
  std::unique_ptr<Arena> arena_;
};

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_GRAPH_H_
