// Instructions that rank, accumulate or scatter the cells along one dimension.

#ifndef RANKEX_EVAL_INSTRUCTIONS_SEQUENCE_INSTRUCTIONS_H_
#define RANKEX_EVAL_INSTRUCTIONS_SEQUENCE_INSTRUCTIONS_H_

#include <vector>

#include "eval/instructions/emitter.h"

namespace rankex {

// For Op::kOrder, Op::kScan and Op::kScatter; optimizer/recognize_sequences.h says what they mean.
Cells EmitSequence(Emitter& emitter, FrameId frame, const Node& node,
                   const std::vector<Value>& operands);

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_SEQUENCE_INSTRUCTIONS_H_
