#ifndef RANKEX_OPTIMIZER_RECOGNIZE_SEQUENCES_H_
#define RANKEX_OPTIMIZER_RECOGNIZE_SEQUENCES_H_

#include <string>
#include <utility>

#include "expression/graph.h"
#include "optimizer/report.h"

namespace rankex {

// The language can rank, accumulate and scatter only by folding a whole dimension for each cell,
// which is quadratic. This finds those spellings, with any further dimensions, so that a kernel can
// do each in one sweep or one sort:
//
//   tensor(i[n])(min(reduce(tensor(j[n])(
//       x{i:(j)} > x{i:(i)} || (x{i:(j)} == x{i:(i)} && j < i)), sum), k))      ->  Op::kOrder
//   tensor(i[n])(reduce(tensor(j[n])(if(j <= i, x{i:(j)}, 0)), sum))            ->  Op::kScan
//   tensor(i[k])(reduce(tensor(j[n])(if(p{i:(j)} == i, x{i:(j)}, 0)), sum))     ->  Op::kScatter
//
// `>` may be `<`, `<=` may be any of the four orderings, and the last two may fold by prod, max or
// min as well.
Graph RecognizeSequences(Graph graph, Report& report);

// The detail of all three. The operands are x, and then p; they name their dimensions as the result
// does.
struct Sequence {
  std::string dimension;
  size_t length = 0;  // n.
  // Of x{i:(j)} with x{i:(i)} in kOrder, and of j with i in kScan.
  ScalarOp comparison = ScalarOp::kEqual;
  Aggregator aggregator = Aggregator::kSum;
  double number = 0;  // k in kOrder; otherwise what stands for a cell that is left out.

  friend bool operator==(const Sequence&, const Sequence&) = default;
  template <typename H>
  friend H AbslHashValue(H state, const Sequence& sequence) {
    return H::combine(std::move(state), sequence.dimension, sequence.comparison,
                      sequence.aggregator);
  }
};

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_RECOGNIZE_SEQUENCES_H_
