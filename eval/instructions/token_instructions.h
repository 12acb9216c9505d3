// Instructions on sequences of tokens, of which only some may be present; see
// optimizer/skip_padding.h.

#ifndef RANKEX_EVAL_INSTRUCTIONS_TOKEN_INSTRUCTIONS_H_
#define RANKEX_EVAL_INSTRUCTIONS_TOKEN_INSTRUCTIONS_H_

#include "eval/instructions/index_instructions.h"

namespace rankex {

// The index of the token that is this subspace.
inline size_t PositionOf(const LabelId* labels, size_t subspace) {
  return labels[subspace] & ~kNumberLabelBit;
}

Value EmitPositions(Emitter& emitter, FrameId frame, const Cells& vector, const Dimension& along);

// `type` is that of the result.
Cells EmitSpread(Emitter& emitter, FrameId frame, const Value& tokens, const TensorType& type,
                 double elsewhere);

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_TOKEN_INSTRUCTIONS_H_
