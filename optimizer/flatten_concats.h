#ifndef RANKEX_OPTIMIZER_FLATTEN_CONCATS_H_
#define RANKEX_OPTIMIZER_FLATTEN_CONCATS_H_

#include "expression/graph.h"
#include "optimizer/report.h"

namespace rankex {

// Makes a chain of concatenations one operation, so that each cell is copied once:
//
//   concat(concat(a, b, x), c, x)  ->  concat(a, b, c, x)
Graph FlattenConcats(Graph graph, Report& report);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_FLATTEN_CONCATS_H_
