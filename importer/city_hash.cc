#include "importer/city_hash.h"

#include <bit>
#include <cstring>
#include <utility>

namespace rankex {
namespace {

using std::rotr;

constexpr uint64_t kPrimes[] = {0xc3a5c85c97cb3127, 0xb492b66fbe98f273, 0x9ae16a3b2f90404f,
                                0xc949d7c7509e6557};

// The little-endian number at `at`, which counts from the end if it is negative.
template <typename Number = uint64_t>
uint64_t Word(absl::string_view text, int at) {
  Number word = 0;
  std::memcpy(&word, text.data() + (at < 0 ? text.size() + at : at), sizeof word);
  return word;
}

uint64_t Fold(uint64_t word) { return word ^ word >> 47; }

uint64_t Merge(uint64_t low, uint64_t high) {
  constexpr uint64_t kFactor = 0x9ddfea08eb382d69;
  return Fold((high ^ Fold((low ^ high) * kFactor)) * kFactor) * kFactor;
}

struct Pair {
  uint64_t low;
  uint64_t high;
};

// Of the first 32 bytes.
Pair Absorb(absl::string_view block, Pair seed) {
  const uint64_t first = seed.low + Word(block, 0);
  const uint64_t three = first + Word(block, 8) + Word(block, 16);
  const uint64_t last = Word(block, 24);
  return {three + last, rotr(seed.high + first + last, 21) + rotr(three, 44) + first};
}

uint64_t UpTo16(absl::string_view text) {
  const uint64_t size = text.size();
  if (size > 8) {
    const uint64_t tail = Word(text, -8);
    return Merge(Word(text, 0), rotr(tail + size, static_cast<int>(size))) ^ tail;
  }
  if (size >= 4) return Merge(size + 8 * Word<uint32_t>(text, 0), Word<uint32_t>(text, -4));
  if (size == 0) return kPrimes[2];
  const uint64_t front = Word<uint8_t>(text, 0) + 256 * Word<uint8_t>(text, size > 1 ? 1 : 0);
  const uint64_t back = size + 4 * Word<uint8_t>(text, -1);
  return Fold(front * kPrimes[2] ^ back * kPrimes[3]) * kPrimes[2];
}

uint64_t UpTo32(absl::string_view text) {
  const uint64_t head = Word(text, 0) * kPrimes[1];
  const uint64_t second = Word(text, 8);
  const uint64_t tail = Word(text, -8) * kPrimes[2];
  return Merge(rotr(head - second, 43) + rotr(tail, 30) + Word(text, -16) * kPrimes[0],
               head + rotr(second ^ kPrimes[3], 20) - tail + text.size());
}

uint64_t UpTo64(absl::string_view text) {
  const auto stir = [&](int start, uint64_t seed) {
    const uint64_t one = seed + Word(text, start);
    const uint64_t two = one + Word(text, start + 8);
    const uint64_t three = two + Word(text, start + 16);
    const uint64_t last = Word(text, start + 24);
    return Pair{three + last,
                rotr(one + last, 52) + rotr(three, 31) + rotr(one, 37) + rotr(two, 7)};
  };
  const Pair front = stir(0, (text.size() + Word(text, -16)) * kPrimes[0]);
  const Pair back = stir(-32, Word(text, 16));
  const uint64_t both =
      Fold((front.low + back.high) * kPrimes[2] + (back.low + front.high) * kPrimes[0]);
  return Fold(both * kPrimes[0] + front.high) * kPrimes[2];
}

uint64_t Long(absl::string_view text) {
  constexpr uint64_t kFactor = kPrimes[1];
  const uint64_t size = text.size();
  const uint64_t seed = Word(text, -16) ^ kFactor;
  Pair front = Absorb(text.substr(size - 64), {size, seed});
  Pair back = Absorb(text.substr(size - 32), {size * kFactor, kPrimes[0]});
  uint64_t z = (Word(text, -56) ^ kPrimes[0]) + Fold(front.high) * kFactor;
  uint64_t x = rotr(z + Word(text, 0), 39) * kFactor;
  uint64_t y = rotr(seed, 33) * kFactor;
  for (; text.size() > 64; text.remove_prefix(64)) {
    x = rotr(x + y + front.low + Word(text, 16), 37) * kFactor ^ back.high;
    y = rotr(y + front.high + Word(text, 48), 42) * kFactor ^ front.low;
    z = rotr(z ^ back.low, 33);
    front = Absorb(text, {front.high * kFactor, x + back.low});
    back = Absorb(text.substr(32), {z + back.high, y});
    std::swap(x, z);
  }
  return Merge(Merge(front.low, back.low) + Fold(y) * kFactor + z,
               Merge(front.high, back.high) + x);
}

}  // namespace

uint64_t FirstCityHash(absl::string_view text) {
  if (text.size() <= 16) return UpTo16(text);
  if (text.size() <= 32) return UpTo32(text);
  return text.size() <= 64 ? UpTo64(text) : Long(text);
}

}  // namespace rankex
