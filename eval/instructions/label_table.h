// The hash table in which instructions look up subspaces by their labels.

#ifndef RANKEX_EVAL_INSTRUCTIONS_LABEL_TABLE_H_
#define RANKEX_EVAL_INSTRUCTIONS_LABEL_TABLE_H_

#include <algorithm>
#include <bit>

#include "eval/instructions/emitter.h"

namespace rankex {

inline uint32_t HashLabel(uint32_t hash, LabelId label) {
  // Multiplying by 2^32 over the golden ratio spreads consecutive ids over the top bits.
  return (std::rotl(hash, 13) + label) * 0x9E3779B1;
}

// Some of the labels of each subspace.
struct Keys {
  const LabelId* labels;
  size_t width;
  absl::Span<const uint32_t> columns;

  LabelId At(size_t subspace, size_t key) const { return labels[subspace * width + columns[key]]; }

  // The rows of a block share one table, so the row is part of the key.
  uint32_t Hash(size_t subspace, uint32_t row) const {
    uint32_t hash = HashLabel(0, row);
    for (size_t k = 0; k < columns.size(); ++k) hash = HashLabel(hash, At(subspace, k));
    return hash;
  }

  bool Equal(size_t subspace, const Keys& other, size_t other_subspace) const {
    for (size_t k = 0; k < columns.size(); ++k) {
      if (At(subspace, k) != other.At(other_subspace, k)) return false;
    }
    return true;
  }
};

inline size_t BucketsFor(size_t keys, size_t least) {
  return std::bit_ceil(std::clamp<size_t>(4 * keys, least, size_t{1} << 31));
}

inline int ShiftFor(size_t buckets) { return 32 - std::countr_zero(buckets); }

// Chains of subspaces in rising order, each ended by kNoSubspace. The slot holds the number of
// buckets, the first subspace in each, and then the next after each subspace.
class LabelTable {
 public:
  // Makes one by these columns of the index's labels.
  static Slot Emit(Emitter& emitter, const Index& index, const std::vector<uint32_t>& columns);

  LabelTable(const Machine& machine, Slot slot)
      : heads_(machine.Read<uint32_t>(slot) + 1),
        next_(heads_ + heads_[-1]),
        shift_(ShiftFor(heads_[-1])) {}

  uint32_t First(uint32_t hash) const { return heads_[hash >> shift_]; }
  uint32_t Next(uint32_t subspace) const { return next_[subspace]; }

 private:
  const uint32_t* heads_;
  const uint32_t* next_;
  int shift_;
};

}  // namespace rankex

#endif  // RANKEX_EVAL_INSTRUCTIONS_LABEL_TABLE_H_
