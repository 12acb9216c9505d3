// Adds the language's primitives to a graph. The type rules live here: each function either
// returns a well-typed node or says why there is none.

#ifndef RANKEX_EXPRESSION_OPERATIONS_H_
#define RANKEX_EXPRESSION_OPERATIONS_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "expression/graph.h"
#include "expression/syntax.h"

namespace rankex {

NodeId AddArgument(Graph& graph, size_t position);
// The argument of a subspace lambda over a tensor of type `whole`.
NodeId AddSubspace(Graph& graph, const TensorType& whole);
NodeId AddIndex(Graph& graph, const Dimension& dimension);

// On tensors these two become a map or a join.
absl::StatusOr<NodeId> AddApply(Graph& graph, ScalarOp op, const NodeIds& operands);
NodeId AddIn(Graph& graph, NodeId value, Members members);

// A tensor is true when the sum of its cells is not zero.
absl::StatusOr<NodeId> AddIf(Graph& graph, NodeId condition, NodeId then, NodeId otherwise);

absl::StatusOr<NodeId> AddJoin(Graph& graph, const NodeIds& operands, NodeId lambda);
absl::StatusOr<NodeId> AddMerge(Graph& graph, NodeId a, NodeId b, NodeId lambda);
// No dimensions means all of them.
absl::StatusOr<NodeId> AddReduce(Graph& graph, NodeId tensor, Reduction reduction);
absl::StatusOr<NodeId> AddRename(Graph& graph, NodeId tensor, Renaming renaming);
absl::StatusOr<NodeId> AddConcat(Graph& graph, NodeId a, NodeId b, const std::string& dimension);
absl::StatusOr<NodeId> AddCellCast(Graph& graph, NodeId tensor, CellType type);
NodeId AddCellOrder(Graph& graph, NodeId tensor, ScalarOp first);

// One part of a peek's address: a literal label or index, unless `computed` is given.
struct Coordinate {
  std::string dimension;
  std::string label;
  NodeId computed = kNoNode;
};
absl::StatusOr<NodeId> AddPeek(Graph& graph, NodeId tensor, std::vector<Coordinate> address);

// A literal whose cells are all numbers becomes a constant. Of repeated addresses the first counts.
absl::StatusOr<NodeId> AddLiteral(Graph& graph, const TensorType& type,
                                  absl::Span<const CellAddress> addresses,
                                  absl::Span<const NodeId> cells);
absl::StatusOr<NodeId> AddGenerate(Graph& graph, const TensorType& type, NodeId body);
absl::StatusOr<NodeId> AddMapSubspaces(Graph& graph, NodeId tensor, NodeId lambda);
absl::StatusOr<NodeId> AddFilterSubspaces(Graph& graph, NodeId tensor, NodeId lambda);

// The type that joining values of these types gives.
absl::StatusOr<TensorType> JoinType(absl::Span<const TensorType* const> types);

// The same cells in the same row-major order under another dense type with as many cells.
absl::StatusOr<NodeId> AddReshape(Graph& graph, NodeId tensor, const TensorType& type);

// The tensor cut down, along each indexed dimension, to any smaller size that `other` has there.
NodeId AddCut(Graph& graph, NodeId tensor, const TensorType& other);

// The value of a scalar that depends on nothing.
std::optional<double> ConstantNumber(const Graph& graph, NodeId scalar);

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_OPERATIONS_H_
