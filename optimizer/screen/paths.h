// Which products of a score can be taken roughly, and along which paths their error can be
// followed.

#ifndef RANKEX_OPTIMIZER_SCREEN_PATHS_H_
#define RANKEX_OPTIMIZER_SCREEN_PATHS_H_

#include <optional>
#include <vector>

#include "optimizer/screen/rough.h"
#include "optimizer/screen/screen.h"

namespace rankex {

inline bool IsOneCell(const TensorType& type) {
  return type.is_dense() && type.subspace_size() == 1;
}

// For each node: whether every use of it, all the way to the score, has a rule for an estimate.
std::vector<bool> FindBoundable(const Graph& graph, NodeId score);

// A contraction as a rough product.
struct RoughPlan {
  size_t left = 0;  // Which operand varies by document.
  Rough rough;
};
// Nothing if it has another form, or is too small to gain.
std::optional<RoughPlan> PlanRough(const Graph& graph, const Node& node,
                                   const ScreenOptions& options);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_SCREEN_PATHS_H_
