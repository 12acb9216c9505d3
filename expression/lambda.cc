#include "expression/lambda.h"

#include <algorithm>

namespace rankex {
namespace {

size_t PositionOf(NodeId id, const std::vector<NodeId>& sorted) {
  return std::lower_bound(sorted.begin(), sorted.end(), id) - sorted.begin();
}

}  // namespace

NodeId Instantiate(Graph& graph, NodeId body, absl::Span<const NodeId> arguments) {
  const std::vector<NodeId> ids = graph.Reachable({body});
  std::vector<NodeId> copies;
  copies.reserve(ids.size());
  for (const NodeId id : ids) {
    Node node = graph[id];
    for (NodeId& operand : node.operands) operand = copies[PositionOf(operand, ids)];
    copies.push_back(node.op == Op::kArgument ? arguments[static_cast<size_t>(node.number)]
                                              : graph.Add(std::move(node), graph.type(id)));
  }
  return copies.back();
}

ScalarLambda::ScalarLambda(const Graph& graph, NodeId body) {
  const std::vector<NodeId> ids = graph.Reachable({body});
  for (const NodeId id : ids) {
    Step& step = steps_.emplace_back(Step{&graph[id]});
    for (size_t i = 0; i < step.node->operands.size(); ++i) {
      step.operands[i] = PositionOf(step.node->operands[i], ids);
    }
  }
  values_.resize(ids.size());
}

double ScalarLambda::operator()(absl::Span<const double> arguments) {
  for (size_t i = 0; i < steps_.size(); ++i) {
    const Node& node = *steps_[i].node;
    const double a = values_[steps_[i].operands[0]];
    const double b = values_[steps_[i].operands[1]];
    switch (node.op) {
      case Op::kArgument:
        values_[i] = arguments[static_cast<size_t>(node.number)];
        break;
      case Op::kApply:
        values_[i] = Info(node.scalar_op).evaluate(a, b);
        break;
      case Op::kIn:
        values_[i] = IsMember(node.Get<Members>(), a) ? 1 : 0;
        break;
      case Op::kIf:
        values_[i] = a != 0 ? b : values_[steps_[i].operands[2]];
        break;
      default:
        values_[i] = node.number;
    }
  }
  return values_.back();
}

}  // namespace rankex
