#include "relevance/quality/domain.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"

namespace rankex {
namespace {

// A range has at least a hundred steps.
constexpr int kDigits = 2;

absl::StatusOr<double> ParseValue(absl::string_view text) {
  const std::optional<double> number = ParseNumber(absl::StripAsciiWhitespace(text));
  if (number && std::isfinite(*number)) return *number;
  return Invalid("expected a range such as 0..10, 0.01..100 log or 1..50 whole, or a list such as ",
                 "1,2,5, but found ", Quote(text));
}

}  // namespace

absl::StatusOr<Domain> Domain::Parse(absl::string_view text) {
  Domain domain;
  text = absl::StripAsciiWhitespace(text);
  const size_t dots = text.find("..");
  if (dots == absl::string_view::npos) {
    if (absl::ConsumePrefix(&text, "[")) absl::ConsumeSuffix(&text, "]");
    for (const absl::string_view piece : absl::StrSplit(text, ',')) {
      RANKEX_ASSIGN_OR_RETURN(domain.choices.emplace_back(), ParseValue(piece));
    }
    std::ranges::sort(domain.choices);
    domain.choices.erase(std::unique(domain.choices.begin(), domain.choices.end()),
                         domain.choices.end());
    domain.low = domain.choices.front();
    domain.high = domain.choices.back();
    return domain;
  }
  domain.is_logarithmic = absl::ConsumeSuffix(&text, "log");
  domain.is_whole = absl::ConsumeSuffix(&text, "whole");
  RANKEX_ASSIGN_OR_RETURN(domain.low, ParseValue(text.substr(0, dots)));
  RANKEX_ASSIGN_OR_RETURN(domain.high, ParseValue(text.substr(dots + 2)));
  if (!(domain.low < domain.high) || std::isinf(domain.high - domain.low)) {
    return Invalid("a range goes from a lower number to a higher one");
  }
  if (domain.is_logarithmic && domain.low <= 0) return Invalid("a log range must start above 0");
  if (domain.is_whole &&
      (std::trunc(domain.low) != domain.low || std::trunc(domain.high) != domain.high)) {
    return Invalid("a whole range must start and end with whole numbers");
  }
  return domain;
}

double Domain::At(double share) const {
  share = std::clamp(share, 0.0, 1.0);
  if (!choices.empty()) {
    return choices[std::min(static_cast<size_t>(share * choices.size()), choices.size() - 1)];
  }
  const double value = is_logarithmic ? std::exp(std::lerp(std::log(low), std::log(high), share))
                                      : std::lerp(low, high, share);
  const int magnitude =
      static_cast<int>(std::floor(std::log10(is_logarithmic ? value : high - low)));
  return std::clamp(RoundToPowerOfTen(value, is_whole ? 0 : magnitude - kDigits), low, high);
}

double Domain::ShareOf(double value) const {
  if (!choices.empty()) {
    return (std::ranges::lower_bound(choices, value) - choices.begin() + 0.5) / choices.size();
  }
  return is_logarithmic ? std::log(value / low) / std::log(high / low)
                        : (value - low) / (high - low);
}

bool Domain::Contains(double value) const {
  if (!choices.empty()) return std::ranges::count(choices, value) > 0;
  return value >= low && value <= high && (!is_whole || std::trunc(value) == value);
}

double RoundToPowerOfTen(double value, int exponent) {
  // Through decimal text, since few powers of ten are doubles.
  const double steps = std::round(value / std::pow(10.0, exponent));
  if (!(std::fabs(steps) < 0x1p53)) return value;
  return ParseNumber(absl::StrCat(static_cast<int64_t>(steps), "e", exponent)).value_or(value);
}

std::vector<size_t> Dice::Permutation(size_t count) {
  std::vector<size_t> order(count);
  for (size_t i = 0; i < count; ++i) {
    order[i] = i;
    std::swap(order[i], order[Below(i + 1)]);
  }
  return order;
}

}  // namespace rankex
