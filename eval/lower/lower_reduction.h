// Chooses the instructions for a reduce or a contraction.

#ifndef RANKEX_EVAL_LOWER_LOWER_REDUCTION_H_
#define RANKEX_EVAL_LOWER_LOWER_REDUCTION_H_

#include <vector>

#include "eval/instructions/emitter.h"

namespace rankex {

// For Op::kReduce and Op::kContraction.
Value LowerReduction(Emitter& emitter, FrameId frame, const Node& node,
                     std::vector<Value> operands);

}  // namespace rankex

#endif  // RANKEX_EVAL_LOWER_LOWER_REDUCTION_H_
