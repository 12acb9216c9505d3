// The dot product of each row's sparse vector with one that is the same for all rows.

#include <algorithm>
#include <bit>

#include "eval/cell_reader.h"
#include "eval/product_instructions.h"

namespace rankex {
namespace {

// Each probe costs every label two gathers, so it pays to look for a hash without collisions. With
// n * n / 2 places a multiplier is free of them once in three tries.
constexpr int kTries = 24;
constexpr size_t kMostSparePlaces = size_t{1} << 15;

// The slot holds a LabelTable, and then the arrays that it points to.
void BuildTable(Machine& machine, Slot slot, absl::Span<const LabelId> labels, const float* cells) {
  const size_t n = labels.size();
  const size_t places = std::bit_ceil(std::clamp<size_t>(
      std::max(8 * n, std::min(n * n / 2, kMostSparePlaces)), 2, size_t{1} << 30));
  const size_t size = places + n;  // A run of probes never wraps around.
  auto* table =
      machine.Write<LabelTable>(slot, 1 + (size * 8 + sizeof(LabelTable) - 1) / sizeof(LabelTable));
  auto* keys = reinterpret_cast<LabelId*>(table + 1);
  auto* values = reinterpret_cast<float*>(keys + size);
  *table = {.shift = static_cast<uint32_t>(32 - std::countr_zero(places)),
            .labels = keys,
            .values = values};
  std::fill_n(values, size, 0.0F);
  const auto fill = [&](uint32_t multiplier) {
    std::fill_n(keys, size, kNoLabel);
    table->multiplier = multiplier;
    table->probes = 0;
    for (size_t i = 0; i < n; ++i) {
      const size_t start = labels[i] * multiplier >> table->shift;
      const size_t place = std::find(keys + start, keys + size, kNoLabel) - keys;
      keys[place] = labels[i];
      values[place] = cells[i];
      table->probes = std::max<uint32_t>(table->probes, place - start + 1);
    }
    return table->probes;
  };
  // Powers of an odd number near 2^32 over the golden ratio.
  constexpr uint32_t kFirst = 0x9E3779B1;
  std::pair best(fill(kFirst), kFirst);
  for (int i = 1; i < (places > kMostSparePlaces ? 2 : kTries) && best.first > 1; ++i) {
    const uint32_t next = table->multiplier * kFirst;
    best = std::min(best, {fill(next), next});
  }
  if (best.second != table->multiplier) fill(best.second);
}

}  // namespace

Cells EmitSparseDot(Emitter& emitter, const Value& rows, const Value& table) {
  const Index shared = *table.index;
  const Cells weights = Compact(emitter, table.cells, shared.subspaces, {}, CellType::kFloat);
  const Slot hashed = emitter.NewSlot();
  emitter.Emit({.kernel = "hash",
                .description = "a table of the cells of $0 by label",
                .frame = shared.subspaces,
                .reads = {weights, shared.labels},
                .writes = hashed,
                .cost = 30,
                .run = [=, count = emitter.CountOf(shared.subspaces)](Machine& machine) {
                  BuildTable(machine, hashed,
                             {machine.Read<LabelId>(shared.labels), machine.Count(count)},
                             Rows(machine, weights).At<float>(0));
                }});

  const Index index = *rows.index;
  const Cells cells = emitter.Import(rows.cells, index.subspaces);
  Cells result = emitter.NewCells(index.frame, CellType::kFloat, {});
  const auto run = [=, reader = CellReader(cells, {}, emitter.kernels()),
                    kernel = emitter.kernels().gather_dot,
                    count = emitter.CountOf(index.frame)](Machine& machine) {
    const size_t row_count = machine.Count(count);
    const auto* offsets = machine.Read<uint32_t>(index.offsets);
    const auto* labels = machine.Read<LabelId>(index.labels);
    const LabelTable& lookup = *machine.Read<LabelTable>(hashed);
    auto* out = machine.Write<float>(result.data, row_count);
    // The kernel reads past the end of a row, so the last rows of a host's memory are copied, as
    // are all rows whose cells are not floats side by side.
    const size_t total = offsets[row_count];
    const Rows stored(machine, cells);
    size_t direct = 0;
    if (cells.cell_type == CellType::kFloat && cells.row_stride == 1 && !stored.is_mapped()) {
      for (direct = row_count; direct > 0 && offsets[direct] + kStripPadding > total;) --direct;
      kernel(lookup, offsets, direct, labels, stored.At<float>(0), out);
    }
    const size_t first = offsets[direct];
    auto* rest = machine.Borrow<uint32_t>(Machine::kFirst, row_count - direct + 1);
    auto* rest_labels = machine.Borrow<LabelId>(Machine::kSecond, total - first);
    auto* rest_cells = machine.Borrow<float>(Machine::kThird, total - first);
    std::transform(offsets + direct, offsets + row_count + 1, rest,
                   [&](uint32_t at) { return at - first; });
    std::copy(labels + first, labels + total, rest_labels);
    if (total > first) reader.Copy(machine, first, total - first, rest_cells);
    kernel(lookup, rest, row_count - direct, rest_labels, rest_cells, out + direct);
  };
  emitter.Emit({.kernel = "gather-dot",
                .description = "sum over " + index.names[0] + " of $0 * $1",
                .frame = index.frame,
                .reads = {cells, hashed, index},
                .writes = result.data,
                .cost = 4 * emitter.frame(index.subspaces).rows / emitter.frame(index.frame).rows,
                .run = run});
  return result;
}

}  // namespace rankex
