// Instructions that move cells and rows about without computing.

#ifndef RANKEX_EVAL_INSTRUCTIONS_COPY_INSTRUCTIONS_H_
#define RANKEX_EVAL_INSTRUCTIONS_COPY_INSTRUCTIONS_H_

#include <vector>

#include "eval/instructions/emitter.h"

namespace rankex {

// The cells of `source` at computed indexes along some dimensions, or 0 where one is out of range.
struct GatherAxis {
  Dimension dimension;
  Cells indexes;
};
Cells EmitGather(Emitter& emitter, FrameId frame, const Cells& source,
                 const std::vector<GatherAxis>& axes, const Dimensions& shape);

// One part of an array that is put together: `shape` is read in order, and each `run` cells of it
// go to the same place in the next `period` cells of the result.
struct AssembledPart {
  Cells cells;
  Dimensions shape;
  size_t start = 0;
  size_t run = 1;
};
// Cells that no part covers are 0.
Cells EmitAssemble(Emitter& emitter, FrameId frame, const std::vector<AssembledPart>& parts,
                   size_t period, const Dimensions& shape, CellType cell_type);

// Eight cells of 0 or 1 for each byte.
Cells EmitUnpackBits(Emitter& emitter, FrameId frame, const PackedBits& bits,
                     const Dimensions& shape, CellType cell_type);

// The rows of `frame` for which a scalar is true, and those for which it is not.
std::pair<FrameId, FrameId> EmitBranch(Emitter& emitter, FrameId frame, const Cells& condition);

// Rows that go to the rows `destinations` of another frame.
struct Strand {
  Cells cells;
  FrameId frame = kUnitFrame;
  Slot destinations = kNoSlot;
};
// Every row of `frame` must come from some strand. A later strand wins.
Cells EmitInterleave(Emitter& emitter, FrameId frame, const std::vector<Strand>& strands,
                     const Dimensions& shape, CellType cell_type);

// A frame with `copies` rows for each row of `parent`.
FrameId EmitExpand(Emitter& emitter, FrameId parent, size_t copies);
// In such a frame over the cells of `shape`, each row's index along one dimension.
Cells EmitIndexes(Emitter& emitter, FrameId frame, const Dimensions& shape,
                  const std::string& dimension);

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_COPY_INSTRUCTIONS_H_
