// The dot product of each row's sparse vector with one that is the same for all rows.

#ifndef RANKEX_EVAL_INSTRUCTIONS_SPARSE_DOT_H_
#define RANKEX_EVAL_INSTRUCTIONS_SPARSE_DOT_H_

#include "eval/instructions/emitter.h"

namespace rankex {

// For each row of `rows`, its dot product with `table`, which is in the unit frame. Both
// have one dimension, which is mapped.
Cells EmitSparseDot(Emitter& emitter, const Value& rows, const Value& table, CellType precision);

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_SPARSE_DOT_H_
