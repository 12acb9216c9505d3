#ifndef RANKEX_OPTIMIZER_FOLD_CONSTANTS_H_
#define RANKEX_OPTIMIZER_FOLD_CONSTANTS_H_

#include "expression/graph.h"
#include "optimizer/report.h"

namespace rankex {

// Evaluates small constant expressions, and drops operations that change nothing:
//
//   2 * 3  ->  6        if(1, a, b)  ->  a        x * 1  ->  x        x ^ 2  ->  x * x
//
// Larger constant work is left to the constant stage, which runs it with vector kernels. Every rule
// holds for NaN and the infinities too, so `0 * x` stays.
Graph FoldConstants(Graph graph, Report& report);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_FOLD_CONSTANTS_H_
