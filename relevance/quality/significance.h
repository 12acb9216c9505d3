// Whether the values of the same queries under two profiles differ by more than chance.

#ifndef RANKEX_RELEVANCE_QUALITY_SIGNIFICANCE_H_
#define RANKEX_RELEVANCE_QUALITY_SIGNIFICANCE_H_

#include <cstddef>
#include <vector>

#include "absl/types/span.h"

namespace rankex {

inline constexpr double kSignificanceLevel = 0.05;

// Student's paired t-test, two-sided. With one pair, the interval and p are NaN.
struct PairedTest {
  static PairedTest Of(absl::Span<const double> before, absl::Span<const double> after);

  double difference = 0;  // The mean of after - before.
  double low = 0;         // Its 95% confidence interval.
  double high = 0;
  double p = 1;
  size_t wins = 0;
  size_t losses = 0;
  size_t ties = 0;
};

double Mean(absl::Span<const double> values);

// Holm's correction: the chance that any of the tests misleads stays within the level.
std::vector<double> CorrectForComparisons(absl::Span<const double> p);

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_QUALITY_SIGNIFICANCE_H_
