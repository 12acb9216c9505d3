#ifndef RANKEX_OPTIMIZER_FUSE_EPILOGUES_H_
#define RANKEX_OPTIMIZER_FUSE_EPILOGUES_H_

#include "expression/graph.h"
#include "optimizer/report.h"

namespace rankex {

// Moves what follows a sum of products into it, to be done while the results are in the cache:
//
//   relu(sum(x * w, d) + b)          ->  product with a bias and an activation
//   reduce(sum(q * d, x), max, t)    ->  product with a maximum over the mapped dimension t
//
// A bias from a later stage stays outside, so that the product keeps its own stage.
Graph FuseEpilogues(Graph graph, Report& report);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_FUSE_EPILOGUES_H_
