#ifndef RANKEX_EVAL_LOWER_LOWER_H_
#define RANKEX_EVAL_LOWER_LOWER_H_

#include <vector>

#include "absl/status/statusor.h"
#include "eval/instructions/index_instructions.h"

namespace rankex {

struct Lowered {
  Listing listing;
  std::vector<Input> query_inputs;
  std::vector<Input> document_inputs;
  std::vector<ColumnSlots> query_slots;  // One for each input.
  std::vector<ColumnSlots> document_slots;
  Slot selection = kNoSlot;  // The rows of the block's documents; null if they are consecutive.
  // In the document frame, row-major and in their own cell type.
  std::vector<Value> outputs;
  std::vector<TensorType> output_types;
};

// Turns the graph's outputs into instructions. Every operation has a lowering, so the result is
// right whichever passes have run.
absl::StatusOr<Lowered> Lower(Graph& graph, const Kernels& kernels);

}  // namespace rankex

#endif  // RANKEX_EVAL_LOWER_LOWER_H_
