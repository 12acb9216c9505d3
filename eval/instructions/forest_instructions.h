// Instructions for Op::kForest.

#ifndef RANKEX_EVAL_INSTRUCTIONS_FOREST_INSTRUCTIONS_H_
#define RANKEX_EVAL_INSTRUCTIONS_FOREST_INSTRUCTIONS_H_

#include <vector>

#include "eval/instructions/emitter.h"
#include "optimizer/forest.h"

namespace rankex {

// The forest's sum for each cell of `shape`, over the operands' cells. What the query's operands
// decide is worked out by an instruction of its own, in the query stage.
Cells EmitForest(Emitter& emitter, FrameId frame, const Forest& forest,
                 const std::vector<Cells>& operands, const Dimensions& shape);

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_FOREST_INSTRUCTIONS_H_
