// Computes only the row that is read, as a classifier reads the first token of its last layer:
//
//   relu(sum(x * w, k) + b){token:0}  ->  relu(sum(x{token:0} * w, k) + b)
//
// It goes back through every value of which nothing reads another row.

#ifndef RANKEX_OPTIMIZER_NARROW_ROWS_H_
#define RANKEX_OPTIMIZER_NARROW_ROWS_H_

#include "expression/graph.h"
#include "optimizer/report.h"

namespace rankex {

Graph NarrowRows(Graph graph, Report& report);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_NARROW_ROWS_H_
