#include "relevance/quality/significance.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unsupported/Eigen/SpecialFunctions>

namespace rankex {
namespace {

// Measures lie between 0 and 1, and one value can be summed in two orders.
constexpr double kRoundingError = 1e-12;

// The chance that Student's t is this far from 0, or further.
double TwoTails(double t, double degrees) {
  return Eigen::numext::betainc(degrees / 2, 0.5, degrees / (degrees + t * t));
}

double CriticalValue(double degrees) {
  constexpr int kHalvings = 60;
  double low = 0;
  double high = 16;  // It is 12.7 for one degree of freedom.
  for (int i = 0; i < kHalvings; ++i) {
    const double middle = (low + high) / 2;
    (TwoTails(middle, degrees) > kSignificanceLevel ? low : high) = middle;
  }
  return high;
}

}  // namespace

double Mean(absl::Span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

PairedTest PairedTest::Of(absl::Span<const double> before, absl::Span<const double> after) {
  PairedTest test;
  std::vector<double> differences(before.size());
  for (size_t i = 0; i < before.size(); ++i) {
    if (std::fabs(after[i] - before[i]) > kRoundingError) differences[i] = after[i] - before[i];
    ++(differences[i] > 0 ? test.wins : differences[i] < 0 ? test.losses : test.ties);
  }
  test.difference = Mean(differences);
  if (differences.size() < 2) {
    test.low = test.high = test.p = NAN;
    return test;
  }
  const auto degrees = static_cast<double>(differences.size() - 1);
  double squares = 0;
  for (const double one : differences) squares += (one - test.difference) * (one - test.difference);
  const double error = std::sqrt(squares / degrees / (degrees + 1));
  const double margin = CriticalValue(degrees) * error;
  test.low = test.difference - margin;
  test.high = test.difference + margin;
  if (test.difference != 0) test.p = error > 0 ? TwoTails(test.difference / error, degrees) : 0;
  return test;
}

std::vector<double> CorrectForComparisons(absl::Span<const double> p) {
  std::vector<size_t> order;
  for (size_t i = 0; i < p.size(); ++i) {
    if (!std::isnan(p[i])) order.push_back(i);
  }
  std::ranges::sort(order, {}, [&](size_t i) { return p[i]; });
  std::vector<double> corrected(p.begin(), p.end());
  double least = 0;
  for (size_t i = 0; i < order.size(); ++i) {
    least = std::clamp(p[order[i]] * static_cast<double>(order.size() - i), least, 1.0);
    corrected[order[i]] = least;
  }
  return corrected;
}

}  // namespace rankex
