// The instructions of products in narrow cells. optimizer/screen/rough.h says what they measure.

#ifndef RANKEX_EVAL_INSTRUCTIONS_ROUGH_INSTRUCTIONS_H_
#define RANKEX_EVAL_INSTRUCTIONS_ROUGH_INSTRUCTIONS_H_

#include <optional>

#include "eval/instructions/hash_instructions.h"

namespace rankex {

// The dimensions of the left factor's rows or of the right factor's columns, and those of the sum.
struct FactorShape {
  Dimensions kept;
  Dimensions reduced;
};

struct RoundedColumns {
  Cells packed;
  // Doubles: the cell gain, the cell slack, the gain and the slack.
  Cells measures;
};
// The columns of all the rows of `frame`, for a matrix product or for one with bytes.
RoundedColumns EmitRoundColumns(Emitter& emitter, FrameId frame, const Cells& cells,
                                const FactorShape& shape, bool for_bytes);

struct RoundedBytes {
  Cells bytes;
  Cells scales;
  Cells reaches;
};
RoundedBytes EmitRoundBytes(Emitter& emitter, FrameId frame, const Cells& cells,
                            const FactorShape& shape);

// The products of each row of bytes with the one column.
Cells EmitByteProduct(Emitter& emitter, FrameId frame, const RoundedBytes& rows,
                      const FactorShape& shape, Slot packed);

// Rounds the rows of `left` as it goes, and multiplies them by all the columns. The result is laid
// out as that of EmitTableProduct(), with the kept dimensions of the left factor outermost.
struct RoughProduct {
  FrameId frame = kUnitFrame;
  Cells left;
  FactorShape shape;
  Slot packed = kNoSlot;
  FrameId column_frame = kUnitFrame;
  size_t columns_per_row = 1;  // Of that frame.
  std::optional<Groups> groups;
  Aggregator aggregator = Aggregator::kMax;
};
struct RoughResult {
  Slot products = kNoSlot;
  Cells reaches;
};
RoughResult EmitRoughProduct(Emitter& emitter, const RoughProduct& product);

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_ROUGH_INSTRUCTIONS_H_
