// The dot product of each row's sparse vector with one that is the same for all rows.

#include <algorithm>
#include <bit>

#include "eval/product_instructions.h"

namespace rankex {
namespace {

// The shared vector. Few of a row's labels are in it, so a filter on their low bits comes first,
// which costs neither a multiplication nor a branch. Vector gathers measure slower than this.
struct Table {
  struct Entry {
    LabelId label;
    double weight;
  };

  // Label ids are consecutive numbers, so their low bits are spread well.
  static constexpr size_t kFilterSize = size_t{1} << 14;

  // By open addressing: the label's entry, or the empty one where it would be.
  Entry& Find(LabelId label) const {
    size_t place = label * 0x9E3779B1U >> shift;
    while (entries[place].label != label && entries[place].label != kNoLabel)
      place = (place + 1) & mask;
    return entries[place];
  }

  // A bit for each of up to 64 labels that may be in the table.
  uint64_t Candidates(const LabelId* labels, size_t count) const {
    uint64_t bits = 0;
    size_t i = 0;
    for (; i + 8 <= count; i += 8) {
      uint64_t eight = 0;
#pragma GCC unroll 8
      for (size_t j = 8; j-- > 0;) eight = 2 * eight + filter[labels[i + j] % kFilterSize];
      bits |= eight << i;
    }
    for (; i < count; ++i) bits |= uint64_t{filter[labels[i] % kFilterSize]} << i;
    return bits;
  }

  Entry* entries;
  size_t mask;
  int shift;
  uint8_t filter[kFilterSize];
};

void BuildTable(Machine& machine, Slot slot, absl::Span<const LabelId> labels,
                const double* weights) {
  const size_t places = std::bit_ceil(std::clamp<size_t>(4 * labels.size(), 512, size_t{1} << 32));
  void* memory = machine.Write(slot, sizeof(Table) + places * sizeof(Table::Entry));
  auto* table = new (memory) Table{nullptr, places - 1, 32 - std::countr_zero(places)};
  table->entries = reinterpret_cast<Table::Entry*>(table + 1);
  std::fill_n(table->entries, places, Table::Entry{kNoLabel, 0});
  for (size_t i = 0; i < labels.size(); ++i) {
    table->Find(labels[i]) = {labels[i], weights[i]};
    table->filter[labels[i] % Table::kFilterSize] = 1;
  }
}

// Products are rounded to `Product`, the cell type of the join, and summed in double.
template <typename Cell, typename Product>
void Multiply(const Table& table, const uint32_t* offsets, size_t rows, const LabelId* labels,
              const Rows& cells, double* out) {
  for (size_t r = 0; r < rows; ++r) {
    double sum = 0;
    for (size_t first = offsets[r], end = offsets[r + 1]; first < end; first += 64) {
      for (uint64_t bits = table.Candidates(labels + first, std::min<size_t>(64, end - first));
           bits != 0; bits &= bits - 1) {
        const size_t s = first + std::countr_zero(bits);
        const Table::Entry& entry = table.Find(labels[s]);
        if (entry.label != kNoLabel)
          sum += static_cast<Product>(entry.weight * static_cast<double>(*cells.At<Cell>(s)));
      }
    }
    out[r] = sum;
  }
}

}  // namespace

Cells EmitSparseDot(Emitter& emitter, const Value& rows, const Value& table, CellType precision) {
  const Index shared = *table.index;
  const Cells weights = Compact(emitter, table.cells, shared.subspaces, {}, CellType::kDouble);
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
                             Rows(machine, weights).At<double>(0));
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
       .reads = {cells, hashed, index},
       .writes = result.data,
       .cost = 4 * emitter.frame(index.subspaces).rows / emitter.frame(index.frame).rows,
       .run = [=, out = result.data, count = emitter.CountOf(index.frame)](Machine& machine) {
         multiply(*machine.Read<Table>(hashed), machine.Read<uint32_t>(index.offsets),
                  machine.Count(count), machine.Read<LabelId>(index.labels), Rows(machine, cells),
                  machine.Write<double>(out, machine.Count(count)));
       }});
  return result;
}

}  // namespace rankex
