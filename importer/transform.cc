#include "importer/transform.h"

#ifndef RANKEX_WITHOUT_FARMHASH
#include <farmhash.h>
#endif

#include <algorithm>
#include <bit>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "base/scalars.h"
#include "base/status.h"
#include "importer/city_hash.h"
#include "tensor/tensor.h"

namespace rankex {
namespace {

// Takes up to eight bytes off the text, as a little-endian word.
uint64_t TakeWord(absl::string_view& text) {
  uint64_t word = 0;
  const size_t size = text.copy(reinterpret_cast<char*>(&word), sizeof word);
  text.remove_prefix(size);
  return word;
}

uint64_t SipHash(absl::string_view text, const std::array<uint64_t, 2>& key) {
  uint64_t v[] = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                  key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573};
  const auto half_round = [&](int a, int c, int b_turn, int d_turn) {
    v[a] += v[1];
    v[c] += v[3];
    v[1] = std::rotl(v[1], b_turn) ^ v[a];
    v[3] = std::rotl(v[3], d_turn) ^ v[c];
    v[a] = std::rotl(v[a], 32);
  };
  const auto rounds = [&](int count) {
    while (count-- > 0) {
      half_round(0, 2, 13, 16);
      half_round(2, 0, 17, 21);
    }
  };
  const uint64_t length = text.size();
  for (bool last = false; !last;) {
    last = text.size() < 8;
    const uint64_t word = TakeWord(text) | (last ? length << 56 : 0);
    v[3] ^= word;
    rounds(2);
    v[0] ^= word;
  }
  v[2] ^= 0xff;
  rounds(4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}

uint64_t Murmur(absl::string_view text) {
  constexpr uint64_t kSeed = 0xdecafcaffe;
  constexpr uint64_t kFactor = 0xc6a4a7935bd1e995;
  const auto fold = [](uint64_t word) { return word ^ word >> 47; };
  uint64_t hash = kSeed ^ text.size() * kFactor;
  while (text.size() >= 8) hash = (hash ^ fold(TakeWord(text) * kFactor) * kFactor) * kFactor;
  if (!text.empty()) hash = (hash ^ TakeWord(text)) * kFactor;
  return fold(fold(hash) * kFactor);
}

absl::StatusOr<uint64_t> Hash(const Transform& transform, absl::string_view text) {
  if (transform.kind == Transform::Kind::kSipHash) return SipHash(text, transform.key);
  if (transform.kind == Transform::Kind::kMurmur) return Murmur(text);
  if (transform.kind == Transform::Kind::kCityHash) return FirstCityHash(text);
#ifdef RANKEX_WITHOUT_FARMHASH
  return absl::UnimplementedError("this rankex was built without FarmHash, which the model needs");
#else
  return util::Fingerprint64(text.data(), text.size());
#endif
}

absl::StatusOr<double> TransformId(const Transform& transform, absl::string_view text) {
  int64_t id = 0;
  if (!absl::SimpleAtoi(text, &id)) {
    const std::optional<double> number = text.empty() ? NAN : ParseNumber(text);
    if (number && std::isnan(*number)) return *number;  // It is unset.
    if (!number || *number != std::trunc(*number) || std::fabs(*number) >= kMaxExactInteger) {
      return Invalid(Quote(text), " is no whole number of 64 bits with all its digits");
    }
    id = static_cast<int64_t>(*number);
  }
  if (transform.kind == Transform::Kind::kPlace) return PlaceAmong(transform.constants, id);
  return static_cast<double>(id % static_cast<int64_t>(transform.buckets));
}

}  // namespace

double PlaceAmong(absl::Span<const int64_t> constants, int64_t id) {
  // Even between two constants, and odd on one.
  const auto place = [&](int64_t number) {
    const auto [first, last] = std::equal_range(constants.begin(), constants.end(), number);
    return 2 * (first - constants.begin()) + (last - first);
  };
  return static_cast<double>(place(id) - place(0));
}

absl::StatusOr<double> ApplyTransform(const Transform& transform, absl::string_view text) {
  if (transform.reads_ids()) return TransformId(transform, text);
  if (transform.kind == Transform::Kind::kText) return HashString(text);
  if (transform.kind == Transform::Kind::kNumber) {
    const std::optional<double> number = ParseNumber(absl::StripAsciiWhitespace(text));
    if (!number) return Invalid(Quote(text), " is not a number");
    return *number;
  }
  if (transform.buckets == 0) return Invalid("a hash needs at least one bucket");
  RANKEX_ASSIGN_OR_RETURN(const uint64_t hash, Hash(transform, text));
  return static_cast<double>(hash % transform.buckets);
}

std::vector<std::string> InputsOf(const Transform& transform) {
  std::vector<std::string> names = {transform.input};
  for (const TextStep& step : transform.steps) {
    if (step.name == "input" && std::ranges::count(names, step.texts[0]) == 0)
      names.push_back(step.texts[0]);
  }
  return names;
}

absl::Status AppendTransformed(const Transform& transform, ElementText element,
                               std::vector<double>& cells, std::vector<std::string>* texts) {
  if (transform.steps.empty()) {
    RANKEX_ASSIGN_OR_RETURN(cells.emplace_back(),
                            ApplyTransform(transform, element(transform.input)));
    return absl::OkStatus();
  }
  RANKEX_ASSIGN_OR_RETURN(const std::vector<std::string> pieces,
                          RunTextSteps(transform.steps, element));
  const size_t room = std::max<int64_t>(transform.pieces, 1);
  if (pieces.size() > room) {
    return Invalid("a text is split into ", pieces.size(),
                   " pieces, and the model was imported for ", room,
                   "; --max-iterations N raises that bound");
  }
  for (const std::string& piece : pieces) {
    RANKEX_ASSIGN_OR_RETURN(cells.emplace_back(), ApplyTransform(transform, piece));
  }
  cells.insert(cells.end(), room - pieces.size(), 0);
  if (texts != nullptr) texts->insert(texts->end(), pieces.begin(), pieces.end());
  return absl::OkStatus();
}

std::string Describe(const Transform& transform) {
  const std::string column =
      transform.column < 0 ? "" : absl::StrCat("column ", transform.column, " of ");
  const std::string elements =
      " each element of " + column +
      (transform.steps.empty() ? Quote(transform.input) : "(" + Describe(transform.steps) + ")");
  if (transform.kind == Transform::Kind::kText) return "the hash of" + elements;
  if (transform.kind == Transform::Kind::kNumber) return "the number in" + elements;
  const char* hash = transform.kind == Transform::Kind::kSipHash    ? "SipHash-2-4"
                     : transform.kind == Transform::Kind::kMurmur   ? "MurmurHash64A"
                     : transform.kind == Transform::Kind::kCityHash ? "CityHash64 1.0"
                                                                    : "FarmHash Fingerprint64";
  return absl::StrCat(hash, " modulo ", transform.buckets, " of", elements);
}

}  // namespace rankex
