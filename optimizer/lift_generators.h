#ifndef RANKEX_OPTIMIZER_LIFT_GENERATORS_H_
#define RANKEX_OPTIMIZER_LIFT_GENERATORS_H_

#include "expression/graph.h"
#include "optimizer/report.h"

namespace rankex {

// Turns a generator's work on single cells into operations on whole tensors:
//
//   tensor(i[9], j[64])(table{row:(ids{n:(i)}), column:(j)} * 2)  ->  gather(table, ids) * 2
//
// Each part is computed only over the indexes that it uses, and in its own stage. A peek at affine
// indexes (a slice, a transpose, a reshape, a window) becomes a view, which copies nothing.
// Generators whose cells need sparse tensors stay as they are.
Graph LiftGenerators(Graph graph, Report& report);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_LIFT_GENERATORS_H_
