// Instructions on the labels of sparse and mixed tensors. They give maps from new subspaces to old,
// through which the dense instructions read the cells.

#ifndef RANKEX_EVAL_INSTRUCTIONS_INDEX_INSTRUCTIONS_H_
#define RANKEX_EVAL_INSTRUCTIONS_INDEX_INSTRUCTIONS_H_

#include <string>
#include <vector>

#include "eval/instructions/cell_instructions.h"
#include "eval/instructions/emitter.h"

namespace rankex {

// The slots that hold a ColumnView's three arrays, and the map that selects its rows.
struct ColumnSlots {
  Slot cells = kNoSlot;
  Slot offsets = kNoSlot;
  Slot labels = kNoSlot;
  Slot rows = kNoSlot;
};
Value EmitLoad(Emitter& emitter, FrameId frame, const ColumnSlots& column, const TensorType& type);

// The same sparse value with an index of its own for the rows of a frame below its frame.
Value EmitRepeat(Emitter& emitter, FrameId frame, const Value& value);

// The pairs of subspaces whose labels agree where both have the dimension. Within a row they come
// in the order of the side whose frame is deeper, or else of the left.
struct Pairs {
  Index index;
  Slot left = kNoSlot;  // The subspace of each side, for each pair.
  Slot right = kNoSlot;
};

// One subspace for each row. A label is fixed, or else is the number that `computed` holds.
struct AddressLabel {
  std::string dimension;
  LabelId fixed = kNoLabel;
  std::optional<Cells> computed;
};
// A computed label is found only if something holds it, so the work waits for the slot `holder`.
Index EmitAddress(Emitter& emitter, FrameId frame, const std::vector<AddressLabel>& labels,
                  Slot holder = kNoSlot);

// The index of those subspaces that are in `chosen`, a branch of the index's subspaces.
Index EmitSubset(Emitter& emitter, const Index& index, FrameId chosen);

// One index made of two, and where the subspaces of each went.
struct Combined {
  Index index;
  Slot first = kNoSlot;
  Slot second = kNoSlot;
};
// For two indexes of one frame that have been matched: every address that either has.
Combined EmitUnion(Emitter& emitter, const Index& first, const Index& second, const Pairs& pairs);
// For indexes in the two branches of `frame`: each row's own.
Combined EmitRejoin(Emitter& emitter, FrameId frame, const Index& first, const Index& second);

// The rank of each cell within its row. A sparse value's index must be in `frame`.
Cells EmitCellOrder(Emitter& emitter, FrameId frame, const Value& value, const TensorType& type,
                    bool highest_first);

// An index that an instruction is about to write. It must set the count of the subspaces.
Index NewIndex(Emitter& emitter, FrameId frame, std::vector<std::string> names, double per_row);
// Adds the instruction that finds each subspace's row, in case anything asks.
void FinishIndex(Emitter& emitter, const Index& index);

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_INDEX_INSTRUCTIONS_H_
