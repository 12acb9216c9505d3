// TensorFlow's hash of a feature cross. It works on words of 64 bits, which no cell holds, so a
// word is a last axis with a cell for each bit.

#ifndef RANKEX_IMPORTER_CROSS_HASH_H_
#define RANKEX_IMPORTER_CROSS_HASH_H_

#include <utility>

#include "importer/array/ops.h"

namespace rankex {

inline constexpr int kWordBits = 64;

// The word before the first feature.
array::Array CrossStart(array::Builder& builder, uint64_t key);

// The low and the high half of what each element is hashed as: a whole number as itself, and a
// string as its fingerprint, for which `transformed` applies a transform to the text of `x`.
std::pair<array::Array, array::Array> CrossHalves(
    const array::Array& x, absl::FunctionRef<array::Array(const Transform&)> transformed);

// Only the low 32 bits of each half count.
array::Array CrossWord(const array::Array& low, const array::Array& high);

// The word after one more feature: FingerprintCat64.
array::Array CrossChained(const array::Array& a, const array::Array& b);

// Each word modulo `buckets`, of which there may be 2^47.
array::Array CrossBucket(const array::Array& words, int64_t buckets);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_CROSS_HASH_H_
