// Leaves out the tokens that cannot reach a result, so that a padded sequence costs what its real
// tokens cost. Their dimension becomes a mapped one, with a subspace for each token that counts:
//
//   tensor(token[512], x[384])  ->  tensor(token{}, x[384])
//
// A value is changed so if each of its users works row by row, or reads only tokens that count:
//
// - an attention's keys, but those whose bias is over 9,000 below the highest for every query;
// - a row that is picked, such as the first;
// - the rows that a mask keeps, in `x * mask` or `if(mask, x, c)`.
//
// Which tokens those are is worked out for each document, from the masks themselves. A token that
// is left out counts as absent, even if its values would have been NaN. So too in the range of a
// dynamic quantization, which therefore is that of the sequence at its own length.

#ifndef RANKEX_OPTIMIZER_SKIP_PADDING_H_
#define RANKEX_OPTIMIZER_SKIP_PADDING_H_

#include "expression/graph.h"
#include "optimizer/report.h"

namespace rankex {

// Op::kPositions: a subspace for each cell of a vector that is not 0, with its index as its label
// and as its value.
//
// Op::kSpread: the subspaces of such labels at their indexes of a dense tensor, with the node's
// `number` elsewhere.
//
// In an Op::kAttention the queries, or the keys and the values, may have such labels too.

Graph SkipPadding(Graph graph, Report& report);

}  // namespace rankex

#endif  // RANKEX_OPTIMIZER_SKIP_PADDING_H_
