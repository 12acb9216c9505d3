#ifndef RANKEX_EVAL_INSTRUCTIONS_INTEGER_PRODUCT_H_
#define RANKEX_EVAL_INSTRUCTIONS_INTEGER_PRODUCT_H_

#include <vector>

#include "eval/instructions/emitter.h"

namespace rankex {

// For an Op::kIntegerProduct. The rows of `frame` are more rows of the left matrix.
Cells EmitIntegerProduct(Emitter& emitter, FrameId frame, const Node& node,
                         const std::vector<Cells>& operands);

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_INTEGER_PRODUCT_H_
