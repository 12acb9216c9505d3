#include "eval/instructions/sparse_dot.h"

#include <algorithm>
#include <bit>

#include "eval/instructions/label_table.h"
#include "eval/instructions/product_instructions.h"

namespace rankex {
namespace {

// Few of a row's labels are in the shared vector, so a filter on their low bits comes before the
// table. It costs neither a multiplication nor a branch. Vector gathers measure slower than this.
struct Filter {
  // Label ids are consecutive numbers, so their low bits are spread well.
  static constexpr size_t kSize = size_t{1} << 14;

  // A bit for each of up to 64 labels that may be in the table.
  uint64_t Candidates(const LabelId* labels, size_t count) const {
    uint64_t bits = 0;
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
      uint64_t eight = 0;
#pragma GCC unroll 8
      for (size_t j = 8; j-- > 0;) eight = 2 * eight + marks[labels[i + j] % kSize];
      bits |= eight << i;
    }
    for (; i < count; ++i) bits |= uint64_t{marks[labels[i] % kSize]} << i;
    return bits;
  }

  uint8_t marks[kSize];
};

struct SharedVector {
  const Filter& filter;
  LabelTable table;
  const LabelId* labels;
  const double* weights;
};

// Products are rounded to `Product`, the cell type of the join, and summed in double.
template <typename Cell, typename Product>
void Multiply(const SharedVector& shared, const uint32_t* offsets, size_t rows,
              const LabelId* labels, const Rows& cells, double* out) {
  for (size_t r = 0; r < rows; ++r) {
    // The few cells that are read make no stream that the processor would follow.
    constexpr size_t kAhead = 512;
    for (size_t s = offsets[r]; s < offsets[r + 1]; s += 64 / sizeof(Cell))
      __builtin_prefetch(cells.At<Cell>(s) + kAhead);
    double sum = 0;
    for (size_t first = offsets[r], end = offsets[r + 1]; first < end; first += 64) {
      for (uint64_t bits =
               shared.filter.Candidates(labels + first, std::min<size_t>(64, end - first));
           bits != 0; bits &= bits - 1) {
        const size_t s = first + std::countr_zero(bits);
        uint32_t t = shared.table.First(HashLabel(0, labels[s]));
        while (t != kNoSubspace && shared.labels[t] != labels[s]) t = shared.table.Next(t);
        if (t == kNoSubspace) continue;
        sum += static_cast<Product>(shared.weights[t] * static_cast<double>(*cells.At<Cell>(s)));
      }
    }
    out[r] = sum;
  }
}

}  // namespace

Cells EmitSparseDot(Emitter& emitter, const Value& rows, const Value& table, CellType precision) {
  const Index shared = *table.index;
  const Cells weights = Compact(emitter, table.cells, shared.subspaces, {}, CellType::kDouble);
  const Slot hashed = LabelTable::Emit(emitter, shared, {0});
  const Slot filter = emitter.NewMap();
  emitter.Emit({.kernel = "filter",
                .description = "a filter for the labels of $0",
                .frame = shared.subspaces,
                .reads = shared.labels,
                .writes = filter,
                .run = [=, count = emitter.CountOf(shared.subspaces)](Machine& machine) {
                  uint8_t* marks = (new (machine.Write<Filter>(filter, 1)) Filter())->marks;
                  const auto* labels = machine.Read<LabelId>(shared.labels);
                  for (size_t s = 0; s < machine.Count(count); ++s)
                    marks[labels[s] % Filter::kSize] = 1;
                }});

  const Index index = *rows.index;
  const Cells cells = emitter.Import(rows.cells, index.subspaces);
  Cells result = emitter.NewCells(index.frame, CellType::kDouble, {});
  const auto multiply = VisitCellType(cells.cell_type, [&](auto cell) {
    return VisitPrecision(
        precision, [](auto product) { return &Multiply<decltype(cell), decltype(product)>; });
  });
  emitter.Emit(
      {.kernel = "probe-dot",
       .description = "sum over " + index.names[0] + " of $0 * $1",
       .frame = index.frame,
       .reads = {cells, weights, shared.labels, hashed, filter, index},
       .writes = result.data,
       .cost = 4 * emitter.SubspacesPerRow(index),
       .run = [=, out = result.data, count = emitter.CountOf(index.frame)](Machine& machine) {
         const SharedVector vector = {*machine.Read<Filter>(filter),
                                      {machine, hashed},
                                      machine.Read<LabelId>(shared.labels),
                                      Rows(machine, weights).At<double>(0)};
         multiply(vector, machine.Read<uint32_t>(index.offsets), machine.Count(count),
                  machine.Read<LabelId>(index.labels), Rows(machine, cells),
                  machine.Write<double>(out, machine.Count(count)));
       }});
  return result;
}

}  // namespace rankex
