// Recognizes products of quantized numbers, which then add up in int32:
//
//   sum((cell_cast(a, double) - za) * (cell_cast(b, double) - zb), k)  ->  Op::kIntegerProduct
//
// where a and b have int8 cells, b is a matrix that is the same for all documents, and the zero
// points za and zb, either of which may be left out, do not change along k. A cast of the result to
// float becomes part of it.

#ifndef RANKEX_OPTIMIZER_INTEGER_PRODUCTS_H_
#define RANKEX_OPTIMIZER_INTEGER_PRODUCTS_H_

#include "expression/graph.h"
#include "optimizer/report.h"

namespace rankex {

// The operands of an Op::kIntegerProduct. It sums over the dimensions that a and b have in common.
enum IntegerOperand : uint8_t { kLeftBytes, kLeftZero, kRightBytes, kRightZero };

Graph RecognizeIntegerProducts(Graph graph, Report& report);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_INTEGER_PRODUCTS_H_
