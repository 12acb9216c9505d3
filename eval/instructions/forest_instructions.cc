#include "eval/instructions/forest_instructions.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "eval/instructions/cell_reader.h"
#include "eval/kernels/forest_layout.h"

namespace rankex {
namespace {

using Layout = ForestLayout;

// The documents that are walked together where there is no sweep to set the size of a tile.
constexpr size_t kWalkTile = 64;

class ForestRunner {
 public:
  ForestRunner(const Forest& forest, std::vector<bool> is_of_query, std::vector<CellReader> readers,
               const Kernels& kernels)
      : layout_(forest, std::move(is_of_query)), readers_(std::move(readers)), kernels_(kernels) {}

  const Layout& layout() const { return layout_; }

  // `settled` receives the query's slots, then the steps that it leaves, then their ends.
  void Settle(Machine& machine, Slot settled) const {
    const bool prunes = !layout_.shortcuts.empty();
    const size_t bytes =
        prunes ? ends_offset() + layout_.ends.size() * sizeof(uint32_t) : steps_offset();
    std::byte* out = machine.Write(settled, bytes);
    auto* slots = reinterpret_cast<OrderKey*>(out);
    std::fill_n(slots, layout_.slot_count, 0);
    for (uint32_t operand = 0; operand < readers_.size(); ++operand) {
      if (!layout_.is_of_query[operand]) continue;
      double value = 0;
      readers_[operand].Copy(machine, 0, 1, &value);
      layout_.SetSlots(operand, value, slots);
    }
    if (!prunes) return;
    layout_.Prune(slots, machine.Borrow<uint32_t>(Machine::kFirst, layout_.steps.size()),
                  reinterpret_cast<Layout::Step*>(out + steps_offset()),
                  reinterpret_cast<uint32_t*>(out + ends_offset()));
  }

  // `settled` is null if no operand is of the query.
  void Score(Machine& machine, const std::byte* settled, size_t total, double* sums) const {
    const size_t tile = kernels_.sweep_forest != nullptr ? kernels_.forest_tile : kWalkTile;
    std::fill_n(sums, total, 0.0);
    for (size_t first = 0; first < total; first += tile) {
      const size_t count = std::min(total - first, tile);
      const bool sweeps = kernels_.sweep_forest != nullptr && count >= layout_.fewest_to_sweep;
      if (sweeps) Sweep(machine, settled, first, count, sums + first);
      const size_t done = sweeps ? layout_.swept_roots : 0;
      if (done == layout_.roots.size()) continue;
      layout_.Walk(done, FillSlots(machine, settled, first, count), count, sums + first);
    }
  }

 private:
  size_t steps_offset() const { return layout_.slot_count * sizeof(OrderKey); }
  size_t ends_offset() const {
    return steps_offset() + layout_.steps.size() * sizeof(Layout::Step);
  }

  void Sweep(Machine& machine, const std::byte* settled, size_t first, size_t count,
             double* sums) const {
    Layout::Sweep sweep{layout_.steps.data(), layout_.ends.data()};
    if (!layout_.shortcuts.empty()) {
      sweep = {reinterpret_cast<const Layout::Step*>(settled + steps_offset()),
               reinterpret_cast<const uint32_t*>(settled + ends_offset())};
    }
    const auto read = [&](uint32_t operand, double* values) {
      readers_[operand].Copy(machine, first, count, values);
    };
    auto* columns =
        machine.Borrow<int8_t>(Machine::kFirst, layout_.column_count, kernels_.forest_tile);
    kernels_.sweep_forest({layout_, sweep, read, count, columns, sums});
  }

  const OrderKey* FillSlots(Machine& machine, const std::byte* settled, size_t first,
                            size_t count) const {
    const size_t width = layout_.slot_count;
    auto* slots = machine.Borrow<OrderKey>(Machine::kSecond, count, width);
    auto* values = machine.Borrow<double>(Machine::kThird, count);
    for (size_t i = 0; i < count && settled != nullptr; ++i) {
      std::copy_n(reinterpret_cast<const OrderKey*>(settled), width, slots + i * width);
    }
    for (uint32_t operand = 0; operand < readers_.size(); ++operand) {
      if (layout_.is_of_query[operand]) continue;
      readers_[operand].Copy(machine, first, count, values);
      for (size_t i = 0; i < count; ++i) layout_.SetSlots(operand, values[i], slots + i * width);
    }
    return slots;
  }

  const Layout layout_;
  const std::vector<CellReader> readers_;
  const Kernels& kernels_;
};

}  // namespace

Cells EmitForest(Emitter& emitter, FrameId frame, const Forest& forest,
                 const std::vector<Cells>& operands, const Dimensions& shape) {
  std::vector<bool> is_of_query;
  std::vector<CellReader> readers;
  Slots query_reads;
  Slots reads;
  for (const Cells& operand : operands) {
    is_of_query.push_back(frame != kUnitFrame && operand.frame == kUnitFrame &&
                          operand.Varying(shape).empty());
    const Cells cells = emitter.Import(operand, frame);
    (is_of_query.back() ? query_reads : reads).Add(cells);
    readers.emplace_back(cells, shape, emitter.kernels());
  }
  const auto runner = std::make_shared<const ForestRunner>(forest, std::move(is_of_query),
                                                           std::move(readers), emitter.kernels());
  const Layout& layout = runner->layout();

  const Slot settled = query_reads.empty() ? kNoSlot : emitter.NewSlot();
  if (settled != kNoSlot) {
    emitter.Emit(
        {.kernel = "prune",
         .description = "settle a forest's splits on the query",
         .reads = query_reads,
         .writes = settled,
         .cost = static_cast<double>(layout.shortcuts.size() + 1),
         .run = [runner, settled](Machine& machine) { runner->Settle(machine, settled); }});
  }
  reads.Add(settled);
  Cells result = emitter.NewCells(frame, CellType::kDouble, shape);
  const size_t size = CellsOf(shape);
  if (frame != kUnitFrame && size == 1) {
    emitter.listing().tile = std::max(emitter.listing().tile, emitter.kernels().forest_tile);
  }
  const size_t splits = (layout.nodes.size() - layout.roots.size()) / 2;
  emitter.Emit({.kernel = "forest",
                .description = absl::StrCat(forest.trees.size(), " trees with ", splits,
                                            " splits on ", operands.size(), " values"),
                .frame = frame,
                .reads = reads,
                .writes = result.data,
                .cost = static_cast<double>((splits + forest.trees.size()) * size),
                .run = [runner, settled, size, out = result.data,
                        count = emitter.CountOf(frame)](Machine& machine) {
                  const size_t rows = machine.Count(count);
                  runner->Score(machine, machine.Read<std::byte>(settled), rows * size,
                                machine.Write<double>(out, rows, size));
                }});
  return result;
}

}  // namespace rankex
