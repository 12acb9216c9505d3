#ifndef RANKEX_OPTIMIZER_FUSE_CONTRACTIONS_H_
#define RANKEX_OPTIMIZER_FUSE_CONTRACTIONS_H_

#include "expression/graph.h"
#include "optimizer/report.h"

namespace rankex {

// Makes a reduce of a join one operation that never builds the joined tensor:
//
//   reduce(join(a, b, f), aggregator, dimensions)  ->  contraction
//
// for any lambda, any aggregator and any overlap of dimensions.
Graph FuseContractions(Graph graph, Report& report);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_FUSE_CONTRACTIONS_H_
