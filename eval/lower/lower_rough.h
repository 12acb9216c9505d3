#ifndef RANKEX_EVAL_LOWER_LOWER_ROUGH_H_
#define RANKEX_EVAL_LOWER_LOWER_ROUGH_H_

#include <vector>

#include "eval/instructions/emitter.h"

namespace rankex {

// Lowers an Op::kRough. What it measures on the way is among the value's by-products.
Value LowerRough(Emitter& emitter, FrameId frame, const Node& node,
                 const std::vector<Value>& operands);

}  // namespace rankex

#endif  // RANKEX_EVAL_LOWER_LOWER_ROUGH_H_
