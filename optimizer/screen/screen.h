// Adds to an optimized graph a screen: a lower and an upper bound on its score that cost less than
// the score, because they take the large products in narrow cells.
//
//   sigmoid(sum(relu(sum(d * w, x)) * v))  ->  sigmoid(estimate - error), sigmoid(estimate + error)
//
// The bounds hold for the bits that the exact program gives, and are NaN where nothing is known.
// A product stays exact unless every path from it to the score leads through sums, maxima,
// products, moves and monotone functions. The score's own nodes are left as they are.

#ifndef RANKEX_OPTIMIZER_SCREEN_SCREEN_H_
#define RANKEX_OPTIMIZER_SCREEN_SCREEN_H_

#include <optional>

#include "expression/graph.h"

namespace rankex {

inline constexpr absl::string_view kScreenPass = "screen";

struct ScreenOptions {
  // Whether the processor multiplies narrow matrices faster than those of floats.
  bool has_matrices = false;
  // Then the document stage is left exact, and its vectors are also kept as bytes.
  bool is_prepared = false;
};

struct ScoreBounds {
  NodeId lowest = kNoNode;
  NodeId highest = kNoNode;

  friend bool operator==(const ScoreBounds&, const ScoreBounds&) = default;
};

// Nothing if no product is worth it.
std::optional<ScoreBounds> AddScreen(Graph& graph, NodeId score, const ScreenOptions& options);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_SCREEN_SCREEN_H_
