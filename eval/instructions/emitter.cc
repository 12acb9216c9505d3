#include "eval/instructions/emitter.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace rankex {

void Slots::Add(Slot slot) {
  if (slot != kNoSlot) push_back(slot);
}

void Slots::Add(const Cells& cells) {
  Add(cells.data);
  Add(cells.map);
}

void Slots::Add(const Index& index) {
  Add(index.offsets);
  Add(index.labels);
}

void Slots::Add(const std::vector<Cells>& list) {
  for (const Cells& cells : list) Add(cells);
}

Emitter::Emitter(Graph& graph, const Kernels& kernels) : graph_(graph), kernels_(kernels) {
  listing_.frames.push_back({.count = NewMap()});
  listing_.frames.push_back({.count = NewMap(), .depth = 1});
  listing_.slots[CountOf(kDocumentFrame)].stage = Stage::kDocument;
}

void Emitter::Describe(const TensorType& type, const std::string& origin) {
  type_ = type;
  origin_ = origin;
}

void Emitter::Emit(Instruction instruction) {
  const Frame& rows = frame(instruction.frame);
  instruction.reads.Add(rows.count);
  for (const Slot slot : instruction.reads) instruction.stage = instruction.stage | StageOf(slot);
  for (const Slot slot : instruction.writes) listing_.slots[slot].stage = instruction.stage;
  instruction.cost *= rows.rows;
  instruction.depth = std::max(0, rows.depth - (VariesByDocument(instruction.stage) ? 1 : 0));
  instruction.type = type_;
  instruction.origin = origin_;
  listing_.instructions.push_back(std::move(instruction));
}

Slot Emitter::NewSlot() {
  listing_.slots.emplace_back();
  return listing_.slots.size() - 1;
}

Slot Emitter::NewMap() {
  listing_.slots.push_back({.is_map = true});
  return listing_.slots.size() - 1;
}

Slot Emitter::NewInput(std::string name, Stage stage) {
  listing_.slots.push_back({.stage = stage, .name = std::move(name)});
  return listing_.slots.size() - 1;
}

Slot Emitter::NewConstant(std::string name, std::shared_ptr<const void> data) {
  listing_.slots.push_back({.name = std::move(name), .constant = std::move(data)});
  return listing_.slots.size() - 1;
}

FrameId Emitter::NewFrame(FrameId parent, Slot map, double rows_per_parent_row) {
  listing_.frames.push_back(
      {parent, NewMap(), map, frame(parent).depth + 1, frame(parent).rows * rows_per_parent_row});
  return listing_.frames.size() - 1;
}

Cells Emitter::Once(const std::vector<int64_t>& key, const std::function<Cells()>& make) {
  if (const auto found = made_.find(key); found != made_.end()) return found->second;
  const Cells cells = make();
  return made_[key] = cells;
}

Cells Emitter::NewCells(FrameId frame, CellType cell_type, const Dimensions& shape) {
  const size_t size = CellsOf(shape);
  if (size > graph_.limits().cells) {
    status_.Update(
        absl::ResourceExhaustedError(absl::StrCat("a tensor over ", ShapeText(shape), " has ", size,
                                                  " cells; the limit is ", graph_.limits().cells)));
  }
  listing_.slots.push_back({.row_bytes = size * CellSize(cell_type), .frame = frame});
  Cells cells{.data = static_cast<Slot>(listing_.slots.size() - 1),
              .frame = frame,
              .cell_type = cell_type,
              .row_stride = frame == kUnitFrame ? 0 : size};
  cells.LayOutRowMajor(shape);
  return cells;
}

Slot Emitter::MapBetween(FrameId from, FrameId ancestor) {
  if (ancestor == kUnitFrame) return kNoSlot;
  Slot map = kNoSlot;
  for (FrameId step = from; step != ancestor; step = frame(step).parent) {
    map = Compose(frame(step).map, map, from);
  }
  return map;
}

Cells Emitter::Import(Cells cells, FrameId frame) {
  if (cells.frame == kUnitFrame) return cells;
  cells.map = Compose(cells.map, MapBetween(frame, cells.frame), frame);
  cells.frame = frame;
  return cells;
}

Cells Emitter::Through(Cells cells, FrameId from, Slot map, FrameId to) {
  if (cells.frame == kUnitFrame) return cells;
  cells = Import(std::move(cells), from);
  cells.map = Compose(cells.map, map, to);
  cells.frame = to;
  return cells;
}

Slot Emitter::Compose(Slot outer, Slot inner, FrameId frame) {
  if (outer == kNoSlot || inner == kNoSlot) return outer == kNoSlot ? inner : outer;
  if (const auto known = compositions_.find(std::pair(outer, inner));
      known != compositions_.end()) {
    return known->second;
  }
  const Slot out = NewMap();
  Emit({.kernel = "rows",
        .description = "follow two row maps",
        .frame = frame,
        .reads = {outer, inner},
        .writes = out,
        .run = [outer, inner, out, count = CountOf(frame)](Machine& machine) {
          const auto* first = machine.Read<uint32_t>(inner);
          const auto* second = machine.Read<uint32_t>(outer);
          if (first == nullptr && second == nullptr) return machine.Lend(out, nullptr);
          const size_t rows = machine.Count(count);
          auto* result = machine.Write<uint32_t>(out, rows);
          if (first == nullptr || second == nullptr) {
            std::copy_n(first == nullptr ? second : first, rows, result);
          } else {
            for (size_t r = 0; r < rows; ++r) result[r] = second[first[r]];
          }
        }});
  return compositions_[{outer, inner}] = out;
}

}  // namespace rankex
