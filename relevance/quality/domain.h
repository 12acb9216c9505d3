// The values that a number may take, as a user writes them for tuning or for a property.

#ifndef RANKEX_RELEVANCE_QUALITY_DOMAIN_H_
#define RANKEX_RELEVANCE_QUALITY_DOMAIN_H_

#include <random>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rankex {

struct Domain {
  // "0..10", "0.01..100 log", "1..50 whole", or a list such as "1, 2, 5".
  static absl::StatusOr<Domain> Parse(absl::string_view text);

  // The value that lies this far along the domain, from 0 to 1. It has few digits, so that people
  // can read it and paste it.
  double At(double share) const;
  double ShareOf(double value) const;
  bool Contains(double value) const;

  double low = 0;
  double high = 0;
  bool is_logarithmic = false;
  bool is_whole = false;
  std::vector<double> choices;  // Ascending; empty for a range.
};

// The nearest multiple of 10^exponent.
double RoundToPowerOfTen(double value, int exponent);

// The same numbers with every standard library.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  // From 0 up to 1.
  double Share() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
  size_t Below(size_t count) { return engine_() % count; }
  // The numbers below `count`, in any order.
  std::vector<size_t> Permutation(size_t count);

 private:
  std::mt19937_64 engine_;
};

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_QUALITY_DOMAIN_H_
