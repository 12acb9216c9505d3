#include "optimizer/regions.h"

#include <tuple>

namespace rankex {
namespace {

// Bounds the search for a common ancestor, and the row maps that reach into a region.
constexpr int kMaxDepth = 64;

}  // namespace

Regions::Regions(const Graph& graph, absl::Span<const NodeId> nodes, absl::Span<const NodeId> roots,
                 absl::FunctionRef<NodeIds(NodeId)> needs, absl::FunctionRef<int(NodeId)> tier) {
  region_of_.reserve(nodes.size());
  for (const NodeId root : roots) region_of_[root] = 0;
  // Several `if`s on one condition share their regions, as the variables of a loop need.
  absl::flat_hash_map<std::tuple<int, int, NodeId>, int> first_branch;
  for (auto id = nodes.rbegin(); id != nodes.rend(); ++id) {
    const int here = region_of_[*id];
    const auto use = [&](NodeId operand, int region) {
      if (tier(operand) != tier(*id)) region = 0;
      const auto [entry, is_first] = region_of_.try_emplace(operand, region);
      if (!is_first) entry->second = CommonAncestor(entry->second, region);
    };
    const Node& node = graph[*id];
    if (node.op != Op::kIf) {
      for (const NodeId operand : needs(*id)) use(operand, here);
      continue;
    }
    std::pair branches(here, here);
    if (const int depth = regions_[here].depth + 1; depth <= kMaxDepth) {
      const auto [entry, is_new] =
          first_branch.try_emplace({here, tier(*id), node.operands[0]}, regions_.size());
      if (is_new) {
        regions_.push_back({here, depth, node.operands[0], true});
        regions_.push_back({here, depth, node.operands[0], false});
      }
      branches = {entry->second, entry->second + 1};
    }
    branches_[*id] = branches;
    use(node.operands[0], here);
    use(node.operands[1], branches.first);
    use(node.operands[2], branches.second);
  }
}

int Regions::CommonAncestor(int a, int b) const {
  while (a != b) {
    int& deeper = a > b ? a : b;
    deeper = regions_[deeper].parent;
  }
  return a;
}

}  // namespace rankex
