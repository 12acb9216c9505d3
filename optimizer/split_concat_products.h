#ifndef RANKEX_OPTIMIZER_SPLIT_CONCAT_PRODUCTS_H_
#define RANKEX_OPTIMIZER_SPLIT_CONCAT_PRODUCTS_H_

#include "expression/graph.h"
#include "optimizer/report.h"

namespace rankex {

// Splits a product over a concatenation, so that each part can run in its own stage:
//
//   sum(concat(d, u, x) * w, x) + b  ->  sum(d * w_head, x) + (sum(u * w_tail, x) + b)
//
// Applies only when the parts are in different stages; otherwise one product is faster.
Graph SplitConcatProducts(Graph graph, Report& report);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_SPLIT_CONCAT_PRODUCTS_H_
