// Instructions that run a cell program: to store its values, or to reduce them.

#ifndef RANKEX_EVAL_INSTRUCTIONS_CELL_INSTRUCTIONS_H_
#define RANKEX_EVAL_INSTRUCTIONS_CELL_INSTRUCTIONS_H_

#include <vector>

#include "eval/instructions/emitter.h"

namespace rankex {

// The lambda over the operands' cells, stored row-major as `cell_type`.
Cells EmitCells(Emitter& emitter, FrameId frame, NodeId lambda, const std::vector<Cells>& operands,
                const Dimensions& shape, CellType cell_type);

// The cells stored row-major as `cell_type`, in their own frame; no instruction if they are so.
Cells Materialize(Emitter& emitter, const Cells& cells, const Dimensions& shape,
                  CellType cell_type);

// The same, with the rows of `frame` back to back.
Cells Compact(Emitter& emitter, const Cells& cells, FrameId frame, const Dimensions& shape,
              CellType cell_type);

// Consecutive rows that are folded into one.
struct Segments {
  Slot offsets = kNoSlot;      // Where each starts, and where the last ends.
  FrameId frame = kUnitFrame;  // Has a row for each.
};

// A reduction of a lambda's values, which are never stored.
struct Fold {
  NodeId lambda = kNoNode;
  std::vector<Cells> operands;
  Dimensions shape;
  CellType cell_type = CellType::kDouble;  // Of the lambda's values.
  Aggregator aggregator = Aggregator::kSum;
  std::vector<std::string> reduced;  // May also name dimensions that `shape` lacks.
  std::optional<Segments> segments;
  CellType result_type = CellType::kDouble;
};

Cells EmitFold(Emitter& emitter, FrameId frame, Fold fold);

// The dimensions of `shape` that are among `names`, or those that are not.
Dimensions Select(const Dimensions& shape, const std::vector<std::string>& names, bool among);

// The order in which the first operand that fills `shape` is stored; `shape` if none does. Working
// in it leaves a transpose to whoever needs one.
Dimensions StoredOrder(const Dimensions& shape, const std::vector<Cells>& operands);

// A lambda as `explain` shows it, with $0 for its first argument.
std::string DescribeLambda(const Graph& graph, NodeId lambda, size_t arguments);

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_CELL_INSTRUCTIONS_H_
