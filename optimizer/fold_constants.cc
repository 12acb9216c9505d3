#include "optimizer/fold_constants.h"

#include <algorithm>
#include <cmath>

#include "expression/operations.h"
#include "expression/reference.h"
#include "optimizer/rewrite.h"

namespace rankex {
namespace {

// The reference evaluator is fast enough for this many cells.
constexpr size_t kSmallCells = 64;

bool IsSmallConstant(const Node& node) {
  return node.op == Op::kNumber ||
         (node.op == Op::kTensor && node.Get<Constant>().value.cell_count() <= kSmallCells);
}

NodeId Evaluate(Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.operands.empty() || (node.body != kNoNode && !node.has_cell_lambda()) ||
      node.type->subspace_size() > kSmallCells ||
      !std::all_of(node.operands.begin(), node.operands.end(),
                   [&](NodeId operand) { return IsSmallConstant(graph[operand]); })) {
    return id;
  }
  const absl::StatusOr<Tensor> value = EvaluateReference(graph, id);
  return value.ok() ? graph.AddConstant(*value) : id;
}

NodeId SimplifyScalar(Graph& graph, NodeId id) {
  const Node& node = graph[id];
  const NodeId a = node.operands.front();
  const NodeId b = node.operands.back();
  const auto is = [&](NodeId operand, double value) {
    return graph[operand].op == Op::kNumber && graph[operand].number == value;
  };
  switch (node.scalar_op) {
    case ScalarOp::kMultiply:
      return is(a, 1) ? b : is(b, 1) ? a : id;
    case ScalarOp::kDivide:
      return is(b, 1) ? a : id;
    case ScalarOp::kPower:
      return is(b, 2) ? *AddApply(graph, ScalarOp::kMultiply, {a, a}) : id;
    default:
      return id;
  }
}

NodeId Simplify(Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.op == Op::kApply) return SimplifyScalar(graph, id);
  if (node.op == Op::kIf) {
    const Node& condition = graph[node.operands[0]];
    if (node.operands[1] == node.operands[2]) return node.operands[1];
    if (condition.op == Op::kNumber) return node.operands[condition.number != 0 ? 1 : 2];
  }
  if (node.op == Op::kJoin && node.operands.size() == 2) {
    // `t ^ 2` is a join with the number 2.
    const Node& body = graph[node.body];
    const NodeId x = AddArgument(graph, 0);
    if (body.op == Op::kApply && body.scalar_op == ScalarOp::kPower &&
        body.operands == NodeIds{x, AddArgument(graph, 1)} &&
        node.operands[1] == graph.AddNumber(2)) {
      return *AddJoin(graph, {node.operands[0]}, *AddApply(graph, ScalarOp::kMultiply, {x, x}));
    }
  }
  return id;
}

}  // namespace

Graph FoldConstants(Graph graph, Report& report) {
  Rewrite(graph, [&](NodeId /*original*/, NodeId id) {
    if (const NodeId folded = Evaluate(graph, id); folded != id) {
      report.Count("Folded constants");
      return folded;
    }
    const NodeId simplified = Simplify(graph, id);
    if (simplified != id) report.Count("Simplified operations");
    return simplified;
  });
  return graph;
}

}  // namespace rankex
