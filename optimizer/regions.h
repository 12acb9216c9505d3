#ifndef RANKEX_OPTIMIZER_REGIONS_H_
#define RANKEX_OPTIMIZER_REGIONS_H_

#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "expression/graph.h"

namespace rankex {

// Finds, for each node, the innermost branch of an `if` that covers all its uses. The node has to
// be computed only for the documents that take that branch.
class Regions {
 public:
  // Region 0 is the whole; a region's parent always has a lower number.
  struct Region {
    int parent = 0;
    int depth = 0;
    NodeId condition = kNoNode;
    bool taken_if = true;
  };

  // `nodes` are sorted, and `needs` gives what each needs besides the branches of an `if`. A node
  // is never put in a branch of an `if` in another `tier`: it runs more rarely than that does.
  Regions(const Graph& graph, absl::Span<const NodeId> nodes, absl::Span<const NodeId> roots,
          absl::FunctionRef<NodeIds(NodeId)> needs, absl::FunctionRef<int(NodeId)> tier);

  size_t size() const { return regions_.size(); }
  const Region& operator[](int region) const { return regions_[region]; }
  int Of(NodeId node) const { return region_of_.at(node); }
  // The regions of an `if`'s two branches. Beyond a certain depth, both are the region of the `if`.
  std::pair<int, int> Branches(NodeId node) const { return branches_.at(node); }

 private:
  int CommonAncestor(int a, int b) const;

  std::vector<Region> regions_{1};
  absl::flat_hash_map<NodeId, int> region_of_;
  absl::flat_hash_map<NodeId, std::pair<int, int>> branches_;
};

// Constant, query and per-document work are the tiers of closed nodes.
inline int TierOf(Stage stage) {
  return VariesByDocument(stage) ? 2 : stage == Stage::kQuery ? 1 : 0;
}

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_REGIONS_H_
