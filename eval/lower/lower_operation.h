#ifndef RANKEX_EVAL_LOWER_LOWER_OPERATION_H_
#define RANKEX_EVAL_LOWER_LOWER_OPERATION_H_

#include <vector>

#include "eval/instructions/emitter.h"

namespace rankex {

// The value of a node for the rows of `frame`. Its operands are in that frame or in ones above it.
// Inputs, branches, generators and subspace lambdas are for lower.cc.
Value LowerOperation(Emitter& emitter, FrameId frame, const Node& node,
                     std::vector<Value> operands);

// A constant for all rows.
Value LowerConstant(Emitter& emitter, const Tensor& value, const std::string& name);

// Operands of a cell-wise operation, with their subspaces paired up.
struct Joined {
  std::vector<Cells> cells;
  std::optional<Index> index;
  FrameId frame = kUnitFrame;  // Of the rows to work on: the index's subspaces, if there is one.
};
Joined JoinSubspaces(Emitter& emitter, FrameId frame, const std::vector<Value>& operands);

// The subspaces for which a scalar is true.
Value KeepSubspaces(Emitter& emitter, const Value& value, const Cells& condition);

// The same back-to-back cells, taken as one array of `shape` for each row of another frame.
Cells Regroup(Cells cells, FrameId frame, const Dimensions& shape);

}  // namespace rankex

#endif  // RANKEX_EVAL_LOWER_LOWER_OPERATION_H_
