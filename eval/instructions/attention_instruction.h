#ifndef RANKEX_EVAL_INSTRUCTIONS_ATTENTION_INSTRUCTION_H_
#define RANKEX_EVAL_INSTRUCTIONS_ATTENTION_INSTRUCTION_H_

#include <vector>

#include "eval/instructions/emitter.h"

namespace rankex {

// For an Op::kAttention. If the keys and the values have an index, it is the same one.
Value EmitAttention(Emitter& emitter, FrameId frame, const Node& node, std::vector<Value> operands);

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_ATTENTION_INSTRUCTION_H_
