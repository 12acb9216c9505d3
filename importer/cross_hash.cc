#include "importer/cross_hash.h"

namespace rankex {
namespace {

using array::Array;
using array::Builder;
using array::Padding;

constexpr double kHalfWord = 0x1p32;
constexpr uint64_t kHashFactor = 0xc6a4a7935bd1e995;

Array ForEachBit(Builder& builder, absl::FunctionRef<uint64_t(int bit)> number) {
  std::vector<double> numbers(kWordBits);
  for (int bit = 0; bit < kWordBits; ++bit) numbers[bit] = static_cast<double>(number(bit));
  return builder.Constant(DataType::kDouble, {kWordBits}, numbers);
}

Array Word(Builder& builder, uint64_t number) {
  return ForEachBit(builder, [&](int bit) { return number >> bit & 1; });
}

Array Carry(const Array& x) { return Apply(ScalarOp::kFloor, x / kHalfWord); }

Array TimesFactor(const Array& word) {
  const auto half = [&](int shift) {
    const auto share = [&](int bit) { return (kHashFactor << bit) >> shift & UINT32_MAX; };
    return MatMul(word, ForEachBit(*word.builder, share));
  };
  const Array low = half(0);
  return CrossWord(low, half(kWordBits / 2) + Carry(low));
}

Array Xor(const Array& a, const Array& b) { return Abs(a - b); }

// word ^ word >> 47
Array Mixed(const Array& word) {
  constexpr int kShift = 47;
  std::vector<Padding> shift(word.rank());
  shift.back() = {-kShift, kShift};
  return Xor(word, Pad(word, shift));
}

}  // namespace

Array CrossStart(Builder& builder, uint64_t key) { return Word(builder, key); }

std::pair<Array, Array> CrossHalves(const Array& x,
                                    absl::FunctionRef<Array(const Transform&)> transformed) {
  if (x.type != DataType::kString) {
    const Array number = Cast(x, DataType::kDouble);
    return {number, Carry(number)};
  }
  const auto modulo = [&](double divisor) {
    return Cast(transformed({Transform::Kind::kFingerprint, "", static_cast<uint64_t>(divisor)}),
                DataType::kDouble);
  };
  // Modulo 2^32 + 1, the word is its low half less its high one.
  const Array low = modulo(kHalfWord);
  return {low, FloorModulo(low - modulo(kHalfWord + 1), ScalarLike(low, kHalfWord + 1))};
}

Array CrossWord(const Array& low, const Array& high) {
  return array::Concat({BitsOf(low, kWordBits / 2), BitsOf(high, kWordBits / 2)}, -1);
}

Array CrossChained(const Array& a, const Array& b) {
  const Array both = Xor(Xor(a, Word(*a.builder, kHashFactor)), TimesFactor(Mixed(TimesFactor(b))));
  return Mixed(TimesFactor(Mixed(TimesFactor(both))));
}

Array CrossBucket(const Array& words, int64_t buckets) {
  constexpr int64_t kMostBuckets = int64_t{1} << 47;  // So that a sum of 64 remainders is exact.
  if (buckets < 1 || buckets > kMostBuckets)
    array::Refuse("only a cross that is hashed into 1 to 2^47 buckets is supported");
  const Array sum = MatMul(
      words, ForEachBit(*words.builder, [&](int bit) { return (uint64_t{1} << bit) % buckets; }));
  return Cast(Bounded(Apply(ScalarOp::kModulo, sum, buckets), {0, buckets - 1.0}),
              DataType::kInt64);
}

}  // namespace rankex
