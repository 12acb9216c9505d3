// What the products of many rows with one table share, whichever kernel multiplies.

#ifndef RANKEX_EVAL_INSTRUCTIONS_TABLE_ROWS_H_
#define RANKEX_EVAL_INSTRUCTIONS_TABLE_ROWS_H_

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "eval/instructions/hash_instructions.h"
#include "eval/runtime/interrupt.h"

namespace rankex {

// Whether cells come from main memory, and were not made within the block.
inline bool IsReadFromColumn(Emitter& emitter, const Cells& cells) {
  return emitter.listing().slots[cells.data].row_bytes == 0 &&
         VariesByDocument(emitter.StageOf(cells.data));
}

// Multiplies rows by all the subspaces of a table, a chunk at a time, and stores or folds them.
struct TableRows {
  // `multiply` gets the numbers of some rows, and where their products go.
  template <typename T, typename Multiply>
  void Run(Machine& machine, const KernelsOf<T>& kernels, size_t chunk, size_t padded_n,
           Multiply multiply) const {
    const size_t rows = machine.Count(count) * per_row;
    const size_t n = Width(machine);
    const auto* members = machine.Read<uint32_t>(groups.members);
    const auto* ends = machine.Read<uint32_t>(groups.segments.offsets);
    const bool folds = ends != nullptr;
    const size_t results = folds ? machine.Count(group_count) : rows;
    T* out = machine.Write<T>(result, results, n);
    if (folds) std::fill_n(out, results * n, FoldIdentity<T>(aggregator));
    const bool in_place = !folds && padded_n == n;
    T* products = in_place ? nullptr : machine.Borrow<T>(Machine::kFirst, chunk, padded_n);

    uint32_t numbers[kMostGemmRows];
    T* c_rows[kMostGemmRows];
    for (size_t first = 0, group = 0, m = 0; first < rows; first += m) {
      m = std::min(chunk, rows - first);
      for (size_t i = 0; i < m; ++i) {
        numbers[i] = members != nullptr ? members[first + i] : first + i;
        c_rows[i] = in_place ? out + (first + i) * n : products + i * padded_n;
      }
      multiply(absl::MakeConstSpan(numbers, m), c_rows);
      CountWork(m * n * depth);
      for (size_t i = 0, lines = 1; !in_place && i < m; i += lines) {
        if (!folds) {
          std::copy_n(c_rows[i], n, out + (first + i) * n);
          continue;
        }
        if (ends[group + 1] == first + i) ++group;
        if (padded_n == n) lines = std::min<size_t>(m - i, ends[group + 1] - (first + i));
        kernels.fold_rows[static_cast<size_t>(aggregator)](c_rows[i], lines, n, out + group * n);
      }
    }
  }

  // Makes it fold each group of rows, and says so in its instruction.
  void FoldGroups(const Emitter& emitter, const Groups& given, Aggregator by,
                  Instruction& instruction) {
    groups = given;
    aggregator = by;
    group_count = emitter.CountOf(groups.segments.frame);
    for (const Slot slot : {groups.members, groups.segments.offsets, group_count}) {
      instruction.reads.Add(slot);
    }
    absl::StrAppend(&instruction.description, ", then ", AggregatorName(by), " of each group");
  }

  size_t Width(const Machine& machine) const { return machine.Count(table_count) * subspace_size; }

  size_t subspace_size = 1;
  size_t depth = 1;
  size_t per_row = 1;  // The rows to multiply for each row of the frame; 1 with groups.
  Groups groups;
  Aggregator aggregator = Aggregator::kMax;
  Slot count = kNoSlot;
  Slot table_count = kNoSlot;
  Slot group_count = kNoSlot;
  Slot result = kNoSlot;
};

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_TABLE_ROWS_H_
