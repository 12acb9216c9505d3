// What a test claims of a score for all values of its features.

#ifndef RANKEX_RELEVANCE_CLAIM_H_
#define RANKEX_RELEVANCE_CLAIM_H_

#include <cmath>
#include <cstdint>
#include <string>

#include "absl/status/statusor.h"

namespace rankex {

struct Claim {
  enum class Kind : uint8_t { kNeverNan, kFinite, kWithin, kMonotonic };

  // Such as "is never NaN", "is between 0 and 1" or "the score never falls as price_ratio falls".
  static absl::StatusOr<Claim> Parse(const std::string& sentence);

  std::string sentence;
  Kind kind = Kind::kNeverNan;
  double low = -INFINITY;
  double high = INFINITY;

  // As `feature` moves in `feature_direction`, 1 or -1, the score moves in `score_direction`, or
  // else stays where it is unless the claim is strict.
  std::string feature;
  int feature_direction = 1;
  int score_direction = 1;
  bool is_strict = false;
};

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_CLAIM_H_
