#include "profile/rank/tree_paths.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

// Follows one document through the `if` trees that a model was imported as.
class TreeWalker {
 public:
  TreeWalker(const Graph& graph, const ModelUse& model, absl::Span<const double> inputs)
      : graph_(graph), root_(model.output.node) {
    for (size_t i = 0; i < inputs.size(); ++i) {
      features_[model.inputs[i].node] = {model.inputs[i].name, inputs[i]};
    }
  }

  std::vector<TreePath> Paths() const {
    std::vector<TreePath> paths;
    for (NodeId node : Trees()) {
      std::vector<std::string> path;
      while (graph_[node].op == Op::kIf && !features_.contains(node)) {
        const NodeId condition = graph_[node].operands[0];
        const bool holds = Value(condition) != 0;
        path.push_back(absl::StrCat(Text(condition), holds ? ": yes" : ": no"));
        node = graph_[node].operands[holds ? 1 : 2];
      }
      paths.push_back({absl::StrJoin(path, ", "), Value(node)});
    }
    return paths;
  }

 private:
  // The outermost conditions between the output and the features, from the left.
  std::vector<NodeId> Trees() const {
    std::vector<NodeId> trees;
    absl::flat_hash_set<NodeId> seen;
    for (std::vector<NodeId> stack = {root_}; !stack.empty();) {
      const NodeId node = stack.back();
      stack.pop_back();
      if (features_.contains(node)) continue;
      if (graph_[node].op == Op::kIf) {
        trees.push_back(node);
      } else if (seen.insert(node).second) {
        stack.insert(stack.end(), graph_[node].operands.rbegin(), graph_[node].operands.rend());
      }
    }
    return trees;
  }

  // A condition or a leaf is a few operations deep, or as deep as a linear leaf has features.
  double Value(NodeId id) const {
    if (const auto feature = features_.find(id); feature != features_.end()) {
      return feature->second.second;
    }
    const Node& node = graph_[id];
    const auto operand = [&](size_t i) { return Value(node.operands[i]); };
    switch (node.op) {
      case Op::kNumber:
        return node.number;
      case Op::kApply:
        return Info(node.scalar_op).evaluate(operand(0), node.operands.size() > 1 ? operand(1) : 0);
      case Op::kIn:
        return std::count(node.Get<Members>().begin(), node.Get<Members>().end(), operand(0));
      case Op::kIf:
        return operand(operand(0) != 0 ? 1 : 2);
      default:
        return NAN;
    }
  }

  std::string Text(NodeId id, bool nested = false) const {
    if (const auto feature = features_.find(id); feature != features_.end()) {
      return feature->second.first;
    }
    const Node& node = graph_[id];
    if (node.op == Op::kNumber) return PrintNumber(node.number);
    std::vector<std::string> parts;
    const bool is_operator = node.op == Op::kApply && !Info(node.scalar_op).symbol.empty();
    for (const NodeId operand : node.operands) parts.push_back(Text(operand, is_operator));
    if (node.op == Op::kIn) {
      return absl::StrCat(nested ? "(" : "", parts[0], " in a set of ", node.Get<Members>().size(),
                          nested ? ")" : "");
    }
    if (!is_operator) {
      const absl::string_view name = node.op == Op::kApply ? Info(node.scalar_op).name : "if";
      return absl::StrCat(name, "(", absl::StrJoin(parts, ", "), ")");
    }
    const absl::string_view symbol = Info(node.scalar_op).symbol;
    if (parts.size() == 1) return absl::StrCat(symbol, parts[0]);
    return absl::StrCat(nested ? "(" : "", parts[0], " ", symbol, " ", parts[1], nested ? ")" : "");
  }

  const Graph& graph_;
  const NodeId root_;
  absl::flat_hash_map<NodeId, std::pair<std::string, double>> features_;
};

}  // namespace

std::vector<TreePath> FindTreePaths(const Graph& graph, const ModelUse& model,
                                    absl::Span<const double> inputs) {
  return TreeWalker(graph, model, inputs).Paths();
}

}  // namespace rankex
