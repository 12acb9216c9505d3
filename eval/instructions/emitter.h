#ifndef RANKEX_EVAL_INSTRUCTIONS_EMITTER_H_
#define RANKEX_EVAL_INSTRUCTIONS_EMITTER_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "eval/kernels/kernels.h"
#include "eval/runtime/layout.h"
#include "eval/runtime/step.h"
#include "tensor/column.h"

namespace rankex {

// The slots that an instruction reads, or writes.
struct Slots : std::vector<Slot> {
  // Implicit, so that a list of mixed parts can be written in place.
  template <typename... Parts>
  Slots(const Parts&... parts) {
    (Add(parts), ...);
  }

  void Add(Slot slot);
  void Add(const Cells& cells);
  void Add(const Index& index);
  void Add(const std::vector<Cells>& list);
};

struct Instruction {
  std::string kernel;
  std::string description;
  FrameId frame = kUnitFrame;  // Whose row count it may read as well.
  Slots reads;
  Slots writes;
  double cost = 1;  // Arithmetic operations for each row of the frame.
  // Must cope with a frame of no rows.
  std::function<void(Machine&)> run;

  // Filled in by the emitter.
  Stage stage = Stage::kConstant;
  int depth = 0;
  TensorType type;
  std::string origin;
};

struct SlotInfo {
  Stage stage = Stage::kConstant;
  std::string name;  // Of an input or a constant.
  // If the slot holds a fixed number of bytes for each row of `frame`, that number.
  size_t row_bytes = 0;
  FrameId frame = kUnitFrame;
  bool is_map = false;  // Row numbers and counts, which explanations leave out.
  // Memory that the slot has from the start.
  std::shared_ptr<const void> constant;
  // Whether something reads it after its stage has run, so that its memory cannot be reused.
  bool outlives_stage = false;
};

struct Frame {
  FrameId parent = kUnitFrame;
  Slot count = kNoSlot;
  Slot map = kNoSlot;  // The parent's row for each of this frame's.
  int depth = 0;
  double rows = 1;  // An estimate, for each document or query.
};

// What lowering makes.
struct Listing {
  std::vector<Instruction> instructions;
  std::vector<SlotInfo> slots;
  std::vector<Frame> frames;
  LabelOwner labels;
  // The documents that some instruction takes as long for as for fewer.
  size_t tile = 1;
  std::vector<std::shared_ptr<const Column>> sparse_constants;
};

// Collects instructions. The Emit functions of the other files each add one kind.
class Emitter {
 public:
  Emitter(Graph& graph, const Kernels& kernels);

  // Lowering may add lambdas to it.
  Graph& graph() const { return graph_; }
  const Kernels& kernels() const { return kernels_; }
  Listing& listing() { return listing_; }
  // The first reason why the program cannot be run, if any.
  const absl::Status& status() const { return status_; }

  // Says what the instructions from now on are for.
  void Describe(const TensorType& type, const std::string& origin);
  void Emit(Instruction instruction);

  Slot NewSlot();
  Slot NewMap();
  Slot NewInput(std::string name, Stage stage);
  Slot NewConstant(std::string name, std::shared_ptr<const void> data);
  Stage StageOf(Slot slot) const { return listing_.slots[slot].stage; }
  LabelId Intern(const std::string& label) { return listing_.labels.Intern(label); }

  // Some instruction must fill `map` and set the new frame's count.
  FrameId NewFrame(FrameId parent, Slot map, double rows_per_parent_row);
  const Frame& frame(FrameId id) const { return listing_.frames[id]; }
  // An estimate.
  double SubspacesPerRow(const Index& index) const {
    return frame(index.subspaces).rows / frame(index.frame).rows;
  }
  Slot CountOf(FrameId id) const { return frame(id).count; }

  // The cells that an earlier call with this key made, or else those that `make` does.
  Cells Once(const std::vector<int64_t>& key, const std::function<Cells()>& make);

  // A row-major array for each row of a frame, for an instruction to write.
  Cells NewCells(FrameId frame, CellType cell_type, const Dimensions& shape);

  // The row of `ancestor` for each row of `from`; kNoSlot if they are one, or for the unit frame.
  Slot MapBetween(FrameId from, FrameId ancestor);
  // The same cells for the rows of a frame below theirs.
  Cells Import(Cells cells, FrameId frame);
  // The cells that are in row map[r] of frame `from`, as row r of frame `to`.
  Cells Through(Cells cells, FrameId from, Slot map, FrameId to);
  // The map outer[inner[r]] for each row r of the frame.
  Slot Compose(Slot outer, Slot inner, FrameId frame);

 private:
  Graph& graph_;
  const Kernels& kernels_;
  Listing listing_;
  absl::Status status_;
  TensorType type_;
  std::string origin_;
  absl::flat_hash_map<std::pair<Slot, Slot>, Slot> compositions_;
  absl::flat_hash_map<std::vector<int64_t>, Cells> made_;
};

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_EMITTER_H_
