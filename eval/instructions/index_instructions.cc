#include "eval/instructions/index_instructions.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_join.h"

namespace rankex {
namespace {

// What cost estimates and the block size assume of a sparse tensor.
constexpr double kUsualSubspaces = 32;

struct Selection {
  Slot offsets;
  Slot labels;
  Slot rows;     // Which rows to take; null for each in turn.
  bool uniform;  // Take row 0 every time.
};

// Writes the index of the selected rows, and each new subspace's old number into `map`.
void CopyRows(Machine& machine, const Selection& from, size_t rows, const Index& to, Slot map,
              Slot count) {
  const auto* starts = machine.Read<uint32_t>(from.offsets);
  const auto* chosen = machine.Read<uint32_t>(from.rows);
  const auto source = [&](size_t r) {
    return from.uniform ? 0 : chosen != nullptr ? chosen[r] : r;
  };
  auto* offsets = machine.Write<uint32_t>(to.offsets, rows + 1);
  size_t total = 0;
  for (size_t r = 0; r < rows; ++r) {
    offsets[r] = total;
    total += starts[source(r) + 1] - starts[source(r)];
  }
  offsets[rows] = total;
  machine.SetCount(count, total);
  const size_t width = to.names.size();
  auto* labels = machine.Write<LabelId>(to.labels, total, width);
  auto* origins = machine.Write<uint32_t>(map, total);
  for (size_t r = 0; r < rows; ++r) {
    const size_t first = starts[source(r)];
    std::iota(origins + offsets[r], origins + offsets[r + 1], first);
    std::copy_n(machine.Read<LabelId>(from.labels) + first * width,
                (offsets[r + 1] - offsets[r]) * width, labels + offsets[r] * width);
  }
}

LabelId* CopyLabels(const LabelId* from, const std::vector<uint32_t>& columns, LabelId* to) {
  for (const uint32_t column : columns) *to++ = from[column];
  return to;
}

Combined NewCombined(Emitter& emitter, FrameId frame, const Index& like) {
  return {NewIndex(emitter, frame, like.names, emitter.SubspacesPerRow(like)), emitter.NewMap(),
          emitter.NewMap()};
}

}  // namespace

Index NewIndex(Emitter& emitter, FrameId frame, std::vector<std::string> names, double per_row) {
  return {std::move(names), emitter.NewMap(), emitter.NewSlot(), frame,
          emitter.NewFrame(frame, emitter.NewMap(), per_row)};
}

void FinishIndex(Emitter& emitter, const Index& index) {
  const Frame subspaces = emitter.frame(index.subspaces);
  const Slot rows = emitter.CountOf(index.frame);
  emitter.Emit({.kernel = "rows",
                .description = "the row of each subspace",
                .frame = index.subspaces,
                .reads = {index.offsets, rows},
                .writes = subspaces.map,
                .run = [subspaces, rows, starts = index.offsets](Machine& machine) {
                  auto* map =
                      machine.Write<uint32_t>(subspaces.map, machine.Count(subspaces.count));
                  const auto* offsets = machine.Read<uint32_t>(starts);
                  for (size_t r = 0; r < machine.Count(rows); ++r) {
                    std::fill(map + offsets[r], map + offsets[r + 1], r);
                  }
                }});
}

Value EmitLoad(Emitter& emitter, FrameId frame, const ColumnSlots& column, const TensorType& type) {
  Cells cells{.data = column.cells,
              .map = column.rows,
              .frame = frame,
              .cell_type = type.cell_type(),
              .row_stride = frame == kUnitFrame && type.is_dense() ? 0 : type.subspace_size()};
  cells.LayOutRowMajor(type.indexed_dimensions());
  if (type.is_dense()) return {cells};

  std::vector<std::string> names;
  for (const Dimension& dimension : type.mapped_dimensions()) names.push_back(dimension.name);
  const Index index = NewIndex(emitter, frame, std::move(names), kUsualSubspaces);
  cells.data = emitter.NewSlot();
  cells.map = emitter.NewMap();
  cells.frame = index.subspaces;
  const Slot count = emitter.CountOf(index.subspaces);
  emitter.Emit({.kernel = "load",
                .description = "$0",
                .frame = frame,
                .reads = {column.cells, column.offsets, column.labels, column.rows},
                .writes = {cells, index, count},
                .run = [=, row_count = emitter.CountOf(frame)](Machine& machine) {
                  const size_t rows = machine.Count(row_count);
                  const auto* data = machine.Read<std::byte>(column.cells);
                  if (machine.Read<uint32_t>(column.rows) != nullptr) {
                    machine.Lend(cells.data, data);
                    return CopyRows(machine, {column.offsets, column.labels, column.rows, false},
                                    rows, index, cells.map, count);
                  }
                  // Consecutive rows are read where they lie.
                  const auto* starts = machine.Read<uint32_t>(column.offsets);
                  const size_t first = starts[0];
                  auto* offsets = machine.Write<uint32_t>(index.offsets, rows + 1);
                  for (size_t r = 0; r <= rows; ++r) offsets[r] = starts[r] - first;
                  machine.SetCount(count, offsets[rows]);
                  machine.Lend(index.labels,
                               machine.Read<LabelId>(column.labels) + first * index.names.size());
                  machine.Lend(cells.data,
                               data + first * cells.row_stride * CellSize(cells.cell_type));
                  machine.Lend(cells.map, nullptr);
                }});
  FinishIndex(emitter, index);
  return {cells, index};
}

Value EmitRepeat(Emitter& emitter, FrameId frame, const Value& value) {
  if (!value.index || value.index->frame == frame) return value;
  const Index& old = *value.index;
  const Selection from{old.offsets, old.labels, emitter.MapBetween(frame, old.frame),
                       old.frame == kUnitFrame};
  const Index index = NewIndex(emitter, frame, old.names, emitter.SubspacesPerRow(old));
  const Slot map = emitter.NewMap();
  const Slot count = emitter.CountOf(index.subspaces);
  emitter.Emit({.kernel = "labels",
                .description = "those of $0 for each row",
                .frame = frame,
                .reads = {old, from.rows},
                .writes = {index, map, count},
                .cost = emitter.SubspacesPerRow(old),
                .run = [=, rows = emitter.CountOf(frame)](Machine& machine) {
                  CopyRows(machine, from, machine.Count(rows), index, map, count);
                }});
  FinishIndex(emitter, index);
  return {emitter.Through(value.cells, old.subspaces, map, index.subspaces), index};
}

Index EmitAddress(Emitter& emitter, FrameId frame, const std::vector<AddressLabel>& labels,
                  Slot holder) {
  std::vector<AddressLabel> parts = labels;
  std::vector<std::string> names;
  Slots reads = {holder};
  for (AddressLabel& part : parts) {
    names.push_back(part.dimension);
    if (part.computed) reads.Add(*(part.computed = emitter.Import(*part.computed, frame)));
  }
  Index index = NewIndex(emitter, frame, names, 1);
  const Slot count = emitter.CountOf(index.subspaces);
  emitter.Emit({.kernel = "labels",
                .description = "an address along " + absl::StrJoin(names, ","),
                .frame = frame,
                .reads = reads,
                .writes = {index, count},
                .run = [=, row_count = emitter.CountOf(frame)](Machine& machine) {
                  const size_t rows = machine.Count(row_count);
                  machine.SetCount(count, rows);
                  auto* offsets = machine.Write<uint32_t>(index.offsets, rows + 1);
                  std::iota(offsets, offsets + rows + 1, 0);
                  auto* out = machine.Write<LabelId>(index.labels, rows, parts.size());
                  for (size_t r = 0; r < rows; ++r) {
                    for (const auto& [dimension, fixed, computed] : parts) {
                      *out++ = computed
                                   ? FindNumberLabel(LoadCell(computed->cell_type,
                                                              Rows(machine, *computed).At(r), 0))
                                   : fixed;
                    }
                  }
                }});
  FinishIndex(emitter, index);
  return index;
}

Index EmitSubset(Emitter& emitter, const Index& index, FrameId chosen) {
  Index subset = NewIndex(emitter, index.frame, index.names, emitter.SubspacesPerRow(index) / 2);
  const Frame kept = emitter.frame(chosen);
  const Slot count = emitter.CountOf(subset.subspaces);
  emitter.Emit({.kernel = "labels",
                .description = "those of $0 that are kept",
                .frame = index.frame,
                .reads = {index, kept.map, kept.count},
                .writes = {subset, count},
                .cost = emitter.SubspacesPerRow(index),
                .run = [=, row_count = emitter.CountOf(index.frame)](Machine& machine) {
                  const size_t rows = machine.Count(row_count);
                  const size_t total = machine.Count(kept.count);
                  const size_t width = index.names.size();
                  const auto* map = machine.Read<uint32_t>(kept.map);
                  machine.SetCount(count, total);
                  auto* offsets = machine.Write<uint32_t>(subset.offsets, rows + 1);
                  for (size_t r = 0, s = 0; r <= rows; offsets[r++] = s) {
                    while (s < total && map[s] < machine.Read<uint32_t>(index.offsets)[r]) ++s;
                  }
                  auto* labels = machine.Write<LabelId>(subset.labels, total, width);
                  for (size_t s = 0; s < total; ++s) {
                    std::copy_n(machine.Read<LabelId>(index.labels) + map[s] * width, width,
                                labels + s * width);
                  }
                }});
  FinishIndex(emitter, subset);
  return subset;
}

Combined EmitUnion(Emitter& emitter, const Index& first, const Index& second, const Pairs& pairs) {
  Combined out = NewCombined(emitter, first.frame, first);
  const Slot count = emitter.CountOf(out.index.subspaces);
  const Slot pair_count = emitter.CountOf(pairs.index.subspaces);
  const auto run = [=, row_count = emitter.CountOf(first.frame),
                    columns = second.Columns(first.names)](Machine& machine) {
    const size_t rows = machine.Count(row_count);
    const size_t width = columns.size();
    const auto* a = machine.Read<uint32_t>(first.offsets);
    const auto* b = machine.Read<uint32_t>(second.offsets);
    const size_t total = size_t{a[rows]} + b[rows] - machine.Count(pair_count);
    machine.SetCount(count, total);
    auto* a_places = machine.Write<uint32_t>(out.first, a[rows]);
    // Holds each subspace's twin in the first index, until it gets its place.
    auto* b_places = machine.Write<uint32_t>(out.second, b[rows]);
    std::fill_n(b_places, b[rows], kNoSubspace);
    for (size_t p = 0; p < machine.Count(pair_count); ++p) {
      b_places[machine.Read<uint32_t>(pairs.right)[p]] = machine.Read<uint32_t>(pairs.left)[p];
    }
    auto* offsets = machine.Write<uint32_t>(out.index.offsets, rows + 1);
    auto* labels = machine.Write<LabelId>(out.index.labels, total, width);
    uint32_t next = offsets[0] = 0;
    for (size_t r = 0; r < rows; offsets[++r] = next) {
      labels = std::copy_n(machine.Read<LabelId>(first.labels) + a[r] * width,
                           (a[r + 1] - a[r]) * width, labels);
      for (size_t s = a[r]; s < a[r + 1]; ++s) a_places[s] = next++;
      for (size_t s = b[r]; s < b[r + 1]; ++s) {
        if (b_places[s] == kNoSubspace) {
          labels = CopyLabels(machine.Read<LabelId>(second.labels) + s * width, columns, labels);
        }
        b_places[s] = b_places[s] == kNoSubspace ? next++ : a_places[b_places[s]];
      }
    }
  };
  emitter.Emit({.kernel = "labels",
                .description = "those of $0 and of $1",
                .frame = first.frame,
                .reads = {first, second, pairs.left, pairs.right, pair_count},
                .writes = {out.index, out.first, out.second, count},
                .cost = 2 * emitter.SubspacesPerRow(first),
                .run = run});
  FinishIndex(emitter, out.index);
  return out;
}

Combined EmitRejoin(Emitter& emitter, FrameId frame, const Index& first, const Index& second) {
  Combined out = NewCombined(emitter, frame, first);
  const Slot count = emitter.CountOf(out.index.subspaces);
  const Frame taken = emitter.frame(first.frame);
  const auto run = [=, row_count = emitter.CountOf(frame),
                    columns = std::array{first.Columns(first.names), second.Columns(first.names)}](
                       Machine& machine) {
    const size_t rows = machine.Count(row_count);
    const size_t taken_rows = machine.Count(taken.count);
    const size_t width = first.names.size();
    const uint32_t* starts[] = {machine.Read<uint32_t>(first.offsets),
                                machine.Read<uint32_t>(second.offsets)};
    const size_t totals[] = {starts[0][taken_rows], starts[1][rows - taken_rows]};
    machine.SetCount(count, totals[0] + totals[1]);
    uint32_t* places[] = {machine.Write<uint32_t>(out.first, totals[0]),
                          machine.Write<uint32_t>(out.second, totals[1])};
    auto* offsets = machine.Write<uint32_t>(out.index.offsets, rows + 1);
    auto* labels = machine.Write<LabelId>(out.index.labels, totals[0] + totals[1], width);
    size_t done[] = {0, 0};
    uint32_t next = offsets[0] = 0;
    for (size_t r = 0; r < rows; offsets[++r] = next) {
      const int side =
          done[0] < taken_rows && machine.Read<uint32_t>(taken.map)[done[0]] == r ? 0 : 1;
      const auto* from = machine.Read<LabelId>((side == 0 ? first : second).labels);
      const size_t row = done[side]++;
      for (size_t s = starts[side][row]; s < starts[side][row + 1]; ++s) {
        labels = CopyLabels(from + s * width, columns[side], labels);
        places[side][s] = next++;
      }
    }
  };
  emitter.Emit({.kernel = "labels",
                .description = "those of $0 or of $1, by branch",
                .frame = frame,
                .reads = {first, second, taken.map, taken.count},
                .writes = {out.index, out.first, out.second, count},
                .cost = emitter.SubspacesPerRow(first),
                .run = run});
  FinishIndex(emitter, out.index);
  return out;
}

Cells EmitCellOrder(Emitter& emitter, FrameId frame, const Value& value, const TensorType& type,
                    bool highest_first) {
  const Dimensions shape = type.indexed_dimensions();
  const Index index = value.index.value_or(Index{.subspaces = frame});
  const Cells cells = Compact(emitter, value.cells, index.subspaces, shape, CellType::kDouble);
  const Cells ranks = emitter.NewCells(index.subspaces, CellType::kDouble, shape);
  const Slot count = emitter.CountOf(index.subspaces);
  const double subspaces = value.index ? emitter.SubspacesPerRow(index) : 1;
  const auto run = [=, size = type.subspace_size(), columns = index.SortedColumns(),
                    row_count = emitter.CountOf(frame)](Machine& machine) {
    const auto* values = Rows(machine, cells).At<double>(0);
    const auto* offsets = machine.Read<uint32_t>(index.offsets);
    const auto* labels = machine.Read<LabelId>(index.labels);
    auto* out = machine.Write<double>(ranks.data, machine.Count(count), size);
    // NaN comes last, and equal cells in the order of their addresses.
    const auto before = [&](size_t i, size_t j) {
      if (values[i] < values[j] || values[i] > values[j])
        return (values[i] > values[j]) == highest_first;
      if (std::isnan(values[i]) != std::isnan(values[j])) return std::isnan(values[j]);
      for (const uint32_t column : columns) {
        const int order = CompareLabels(labels[i / size * columns.size() + column],
                                        labels[j / size * columns.size() + column]);
        if (order != 0) return order < 0;
      }
      return i < j;
    };
    for (size_t r = 0; r < machine.Count(row_count); ++r) {
      const size_t first = (offsets != nullptr ? offsets[r] : r) * size;
      const size_t length = (offsets != nullptr ? offsets[r + 1] : r + 1) * size - first;
      auto* order = machine.Borrow<size_t>(Machine::kFirst, length);
      std::iota(order, order + length, first);
      std::sort(order, order + length, before);
      for (size_t rank = 0; rank < length; ++rank) out[order[rank]] = static_cast<double>(rank);
    }
  };
  emitter.Emit(
      {.kernel = "sort",
       .description = highest_first ? "ranks of $0, highest first" : "ranks of $0, lowest first",
       .frame = frame,
       .reads = {cells, index, count},
       .writes = ranks.data,
       .cost = 40 * subspaces * static_cast<double>(type.subspace_size()),
       .run = run});
  return Materialize(emitter, ranks, shape, type.cell_type());
}

}  // namespace rankex
