#ifndef RANKEX_OPTIMIZER_UNPACK_BITS_H_
#define RANKEX_OPTIMIZER_UNPACK_BITS_H_

#include "expression/graph.h"
#include "optimizer/report.h"

namespace rankex {

// Finds the generator that unpack_bits stands for, written by hand or not:
//
//   tensor(x[128])(bit(t{x:(x / 8)}, 7 - x % 8))  ->  the bits of t
//
// so that a kernel can expand whole bytes, or a product can work on the bytes themselves.
Graph RecognizeBitUnpacking(Graph graph, Report& report);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_UNPACK_BITS_H_
