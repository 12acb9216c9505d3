#ifndef RANKEX_OPTIMIZER_FUSE_CELLS_H_
#define RANKEX_OPTIMIZER_FUSE_CELLS_H_

#include "expression/graph.h"
#include "optimizer/report.h"

namespace rankex {

// Makes each chain of cell-wise operations one join with one lambda, so that the values between
// them are never stored:
//
//   sigmoid(a * b + 1)  ->  join(a, b, f(x, y)(sigmoid(float(float(x * y) + 1))))
//
// The lambda keeps the rounding of each step. Scalar arithmetic is fused in the same way, and an
// `if` with cheap branches becomes a blend of the two. Nothing is fused across stages, or into a
// larger tensor, since it would then be computed more often.
Graph FuseCells(Graph graph, Report& report);

// The same for the nodes from `first` on, which leaves the earlier ones as they are.
void FuseCellsFrom(Graph& graph, NodeId first, Report& report);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_FUSE_CELLS_H_
