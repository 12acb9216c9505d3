#include "optimizer/fused.h"

#include "absl/algorithm/container.h"
#include "expression/operations.h"

namespace rankex {

bool IsCommuting(const Graph& graph, NodeId body, ScalarOp op) {
  const Node& node = graph[body];
  if (!IsApply(node, op)) return false;
  const Node& a = graph[node.operands[0]];
  const Node& b = graph[node.operands[1]];
  return a.op == Op::kArgument && b.op == Op::kArgument && a.number + b.number == 1;
}

bool IsSumOfProducts(const Graph& graph, const Node& node) {
  if (node.op != Op::kContraction) return false;
  const auto& contraction = node.Get<Contraction>();
  return contraction.factors == 2 && contraction.reduction.aggregator == Aggregator::kSum &&
         IsCommuting(graph, node.body, ScalarOp::kMultiply);
}

std::optional<ScalarOp> RoundingTo(CellType type) {
  if (type == CellType::kDouble) return std::nullopt;
  return type == CellType::kFloat      ? ScalarOp::kToFloat
         : type == CellType::kBFloat16 ? ScalarOp::kToBFloat16
                                       : ScalarOp::kToInt8;
}

std::vector<ViewAxis> AxesOf(const TensorType& type) {
  std::vector<ViewAxis> axes;
  for (const Dimension& dimension : type.dimensions()) {
    axes.push_back({dimension, static_cast<int64_t>(type.Stride(dimension.name))});
  }
  return axes;
}

NodeId AddView(Graph& graph, NodeId tensor, const std::vector<ViewAxis>& axes, int64_t offset) {
  std::vector<Dimension> dimensions;
  for (const ViewAxis& axis : axes) {
    if (!absl::c_linear_search(dimensions, axis.dimension)) {
      dimensions.push_back(axis.dimension);
    }
  }
  const TensorType type = *TensorType::Make(graph.type(tensor).cell_type(), std::move(dimensions));
  View view{offset};
  bool identity = offset == 0 && type == graph.type(tensor);
  for (const Dimension& dimension : type.dimensions()) {
    int64_t& stride = view.strides.emplace_back();
    if (dimension.size == 1) continue;
    for (const ViewAxis& axis : axes) stride += axis.dimension == dimension ? axis.stride : 0;
    identity = identity && stride == static_cast<int64_t>(type.Stride(dimension.name));
  }
  if (identity) return tensor;
  return graph.Add({.op = Op::kView, .operands = {tensor}, .detail = Detail::Of(std::move(view))},
                   type);
}

TensorType JoinedType(const Graph& graph, absl::Span<const NodeId> operands) {
  std::vector<const TensorType*> types;
  for (const NodeId operand : operands) {
    const TensorType* type = &graph.type(operand);
    if (!absl::c_linear_search(types, type)) types.push_back(type);
  }
  return *JoinType(types);
}

NodeId AddJoinAs(Graph& graph, const NodeIds& operands, NodeId lambda, CellType cell_type) {
  return graph.Add({.op = Op::kJoin, .body = lambda, .operands = operands},
                   JoinedType(graph, operands).WithCellType(cell_type));
}

}  // namespace rankex
