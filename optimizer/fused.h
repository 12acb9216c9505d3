// The operations that only the optimizer makes.

#ifndef RANKEX_OPTIMIZER_FUSED_H_
#define RANKEX_OPTIMIZER_FUSED_H_

#include <optional>
#include <string>
#include <vector>

#include "expression/graph.h"

namespace rankex {

// Op::kContraction: the cell lambda `body` over the first `factors` operands, reduced.
struct Contraction {
  Reduction reduction;
  CellType cell_type = CellType::kDouble;  // Of the joined tensor that is never built.
  size_t factors = 0;

  // The epilogue, only ever on a sum of products. One more operand is a bias to add.
  std::optional<ScalarOp> activation;
  std::optional<Reduction> then;  // Over mapped dimensions, in place of bias and activation.

  friend bool operator==(const Contraction&, const Contraction&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const Contraction& contraction) {
    return H::combine(std::move(state), contraction.reduction, contraction.activation.has_value());
  }
};

inline bool IsApply(const Node& node, ScalarOp op) {
  return node.op == Op::kApply && node.scalar_op == op;
}

// Whether a join's or a contraction's lambda is `op` on its two arguments, in either order.
bool IsCommuting(const Graph& graph, NodeId body, ScalarOp op);
bool IsSumOfProducts(const Graph& graph, const Node& node);

// The step of a lambda that rounds as storing a cell would; none for a double.
std::optional<ScalarOp> RoundingTo(CellType type);

// Op::kView: the cell at indexes i of the result is cell `offset + sum(i * strides)` of the dense
// operand, counted in row-major order. Where padding is skipped, it is so for each subspace.
struct View {
  int64_t offset = 0;
  std::vector<int64_t> strides;  // One for each indexed dimension of the result.

  friend bool operator==(const View&, const View&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const View& view) {
    return H::combine(std::move(state), view.offset, view.strides);
  }
};

// A dimension of a view, and its stride in the operand.
struct ViewAxis {
  Dimension dimension;
  int64_t stride = 0;
};

// Axes of one name become one, with their strides added: that is a diagonal.
NodeId AddView(Graph& graph, NodeId tensor, const std::vector<ViewAxis>& axes, int64_t offset = 0);
// The axes of the view that changes nothing.
std::vector<ViewAxis> AxesOf(const TensorType& type);

// Op::kGather: a peek into the dense first operand along these dimensions, at the indexes that the
// other operands hold. Their dimensions join the result's. Out of range gives 0.
using GatherDimensions = std::vector<std::string>;

// Op::kUnpackBits: each int8 cell along the last indexed dimension becomes eight cells.
enum class BitOrder : uint8_t { kBig, kLittle };

// A join that stores this kind of cell, whatever the language's rules would give.
NodeId AddJoinAs(Graph& graph, const NodeIds& operands, NodeId lambda, CellType cell_type);

// The type that joining these nodes gives. They must fit together.
TensorType JoinedType(const Graph& graph, absl::Span<const NodeId> operands);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_FUSED_H_
