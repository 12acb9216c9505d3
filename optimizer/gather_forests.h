#ifndef RANKEX_OPTIMIZER_GATHER_FORESTS_H_
#define RANKEX_OPTIMIZER_GATHER_FORESTS_H_

#include "expression/graph.h"
#include "optimizer/report.h"

namespace rankex {

// Makes one node of the decision trees in a sum, so that they are scored across documents:
//
//   if(a < 1, 0.5, if(b in [2, 3], 0.1, 0.2)) + x + 0.3 * if(b >= 4, 1, 2)  ->  x + forest(a, b)
//
// A tree is `if`s whose leaves are numbers, in any place among the terms and with any constant
// factor. Each value that is compared with a number becomes an operand, and so does any other
// condition. Trees that read only the query form a forest of their own, in the query stage.
Graph GatherForests(Graph graph, Report& report);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_GATHER_FORESTS_H_
