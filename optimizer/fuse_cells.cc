#include "optimizer/fuse_cells.h"

#include <algorithm>

#include "expression/lambda.h"
#include "expression/operations.h"
#include "optimizer/fused.h"
#include "optimizer/regions.h"
#include "optimizer/rewrite.h"

namespace rankex {
namespace {

// Selecting and merging the rows of a branch costs about as much as this many cell operations.
constexpr double kCheapBranch = 48;

double CostOf(const Graph& graph, const Node& node) {
  if (node.op <= Op::kIndex) return 0;
  if (node.op == Op::kApply) return node.scalar_op >= ScalarOp::kAcos ? 8 : 1;
  if (node.op == Op::kIf || node.op == Op::kIn || node.op == Op::kPeek) return 1;
  double cells = 0;
  for (const NodeId part : node.operands) {
    const TensorType& type = graph.type(part);
    cells += type.is_dense() ? static_cast<double>(type.subspace_size()) : kCheapBranch;
  }
  return node.op >= Op::kGenerate ? cells + kCheapBranch : cells;
}

// A group is a root and the cell-wise nodes that only it needs.
class Fuser {
 public:
  Fuser(Graph& graph, NodeId first, Report& report)
      : graph_(graph),
        first_(first),
        report_(report),
        root_of_(graph.size(), kNoNode),
        replacements_(graph.size()) {
    std::vector<NodeId> nodes = graph.Reachable(graph.outputs());
    DropLambdaBodies(nodes);
    FindCheapBranches(nodes);
    FormGroups(nodes);
  }

  NodeId Visit(NodeId original, NodeId rebuilt) {
    // A constant part of a lambda may be fused where it also stands alone, but not in the lambda.
    const Node& node = graph_[original];
    if (node.has_cell_lambda()) {
      rebuilt = Rebuild(graph_, original, [&](NodeId part) {
        return part == node.body ? part : replacements_[part];
      });
    }
    const auto group = groups_.find(original);
    return replacements_[original] =
               group == groups_.end() ? rebuilt : Fuse(original, group->second);
  }

 private:
  // The operands, and a body that is evaluated like one.
  NodeIds Needs(NodeId id) const {
    const Node& node = graph_[id];
    NodeIds needs = node.operands;
    if (node.body != kNoNode && !node.has_cell_lambda()) needs.push_back(node.body);
    return needs;
  }

  // What only cell lambdas use is part of a lambda already.
  void DropLambdaBodies(std::vector<NodeId>& nodes) const {
    std::vector<bool> needed(graph_.size());
    for (const NodeId output : graph_.outputs()) needed[output] = true;
    for (auto id = nodes.rbegin(); id != nodes.rend(); ++id) {
      for (const NodeId part : needed[*id] ? Needs(*id) : NodeIds()) needed[part] = true;
    }
    std::erase_if(nodes, [&](NodeId id) { return !needed[id]; });
  }

  void FindCheapBranches(const std::vector<NodeId>& nodes) {
    const Regions regions(
        graph_, nodes, graph_.outputs(), [&](NodeId id) { return Needs(id); },
        [&](NodeId id) { return TierOf(graph_[id].stage); });
    std::vector<double> costs(regions.size());
    for (const NodeId id : nodes) costs[regions.Of(id)] += CostOf(graph_, graph_[id]);
    for (size_t r = regions.size() - 1; r > 0; --r) costs[regions[r].parent] += costs[r];
    blended_.resize(graph_.size());
    for (const NodeId id : nodes) {
      if (graph_[id].op != Op::kIf || !graph_.type(id).is_dense()) continue;
      const auto [then, otherwise] = regions.Branches(id);
      blended_[id] = then == otherwise || std::max(costs[then], costs[otherwise]) < kCheapBranch;
    }
  }

  bool IsCellwise(NodeId id) const {
    const Op op = graph_[id].op;
    return id >= first_ && (op == Op::kApply || op == Op::kIn || op == Op::kJoin ||
                            op == Op::kCellCast || blended_[id]);
  }

  // Sums of products keep their two plain factors, for which there are better kernels.
  bool IsRoot(NodeId id) const {
    const Node& node = graph_[id];
    return IsCellwise(id) ||
           (id >= first_ && node.op == Op::kContraction && !IsSumOfProducts(graph_, node));
  }

  void FormGroups(const std::vector<NodeId>& nodes) {
    constexpr NodeId kShared = kNoNode - 1;
    std::vector<NodeId> wanted_by(graph_.size(), kNoNode);
    for (const NodeId output : graph_.outputs()) wanted_by[output] = kShared;
    absl::flat_hash_map<NodeId, std::vector<Dimension>> domains;
    for (auto id = nodes.rbegin(); id != nodes.rend(); ++id) {
      const Node& node = graph_[*id];
      const NodeId user = wanted_by[*id];
      if (user < kShared && IsCellwise(*id) && node.stage == graph_[user].stage &&
          node.indexes == graph_[user].indexes &&
          node.uses_subspace == graph_[user].uses_subspace &&
          node.type->dimensions() == domains[user]) {
        root_of_[*id] = user;
      } else if (IsRoot(*id)) {
        root_of_[*id] = *id;
        domains[*id] = JoinedType(graph_, node.operands).dimensions();
      }
      if (root_of_[*id] != kNoNode) groups_[root_of_[*id]].push_back(*id);
      const NodeId wanting = root_of_[*id] == kNoNode ? kShared : root_of_[*id];
      for (const NodeId part : Needs(*id)) {
        wanted_by[part] =
            wanted_by[part] == kNoNode || wanted_by[part] == wanting ? wanting : kShared;
      }
    }
  }

  // `members` are in falling order, the root first.
  NodeId Fuse(NodeId root, const std::vector<NodeId>& members) {
    Node fused{.op = Op::kJoin};
    absl::flat_hash_map<NodeId, NodeId> cells;  // What each node's cell is in the lambda.
    const auto cell_of = [&](NodeId id) {
      if (graph_[id].op == Op::kNumber) return id;
      const auto [entry, is_new] = cells.try_emplace(id);
      if (is_new) {
        entry->second = AddArgument(graph_, fused.operands.size());
        fused.operands.push_back(replacements_[id]);
      }
      return entry->second;
    };
    for (auto id = members.rbegin(); id != members.rend(); ++id) {
      const Node& node = graph_[*id];
      NodeIds arguments;
      for (const NodeId operand : node.operands) arguments.push_back(cell_of(operand));
      if (node.has_cell_lambda()) {
        fused.body = Instantiate(graph_, node.body, arguments);
      } else if (node.op == Op::kCellCast) {
        fused.body = arguments[0];
      } else {
        fused.body = graph_.Add({.op = node.op,
                                 .scalar_op = node.scalar_op,
                                 .operands = arguments,
                                 .detail = node.detail},
                                {});
      }
      const std::optional<ScalarOp> rounding = RoundingTo(node.type->cell_type());
      cells[*id] = rounding ? *AddApply(graph_, *rounding, {fused.body}) : fused.body;
    }
    if (members.size() > 1)
      report_.Count("Fused cell operations", static_cast<int>(members.size()));
    if (graph_[root].op == Op::kContraction) {
      Contraction contraction = graph_[root].Get<Contraction>();
      contraction.factors = fused.operands.size();
      fused.op = Op::kContraction;
      fused.detail = Detail::Of(std::move(contraction));
    }
    return graph_.Add(std::move(fused), graph_.type(root));
  }

  Graph& graph_;
  NodeId first_;
  Report& report_;
  std::vector<bool> blended_;
  std::vector<NodeId> root_of_;
  std::vector<NodeId> replacements_;
  absl::flat_hash_map<NodeId, std::vector<NodeId>> groups_;
};

}  // namespace

void FuseCellsFrom(Graph& graph, NodeId first, Report& report) {
  Fuser fuser(graph, first, report);
  Rewrite(graph, [&](NodeId original, NodeId id) { return fuser.Visit(original, id); });
}

Graph FuseCells(Graph graph, Report& report) {
  FuseCellsFrom(graph, 0, report);
  return graph;
}

}  // namespace rankex
