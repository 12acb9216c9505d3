#include "profile/features/boost_table.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"

namespace rankex {
namespace {

constexpr double kMaxSize = 65'536;

constexpr struct {
  absl::string_view name;
  size_t arguments;
  double (*value)(const double* a, double x);
} kFunctions[] = {
    {"expdecay", 2, [](const double* a, double x) { return a[0] * std::exp(-(x / a[1])); }},
    {"loggrowth", 3,
     [](const double* a, double x) { return a[0] * std::log(1 + x / a[2]) + a[1]; }},
    {"linear", 2, [](const double* a, double x) { return a[0] * x + a[1]; }},
};

constexpr struct {
  absl::string_view property;
  absl::string_view about;  // The default.
  absl::string_view identity;
  absl::string_view tags;
} kRankTypes[] = {
    {"firstOccurrenceTable", "expdecay(8000,12.5)", "expdecay(100,12.5)", "expdecay(8000,12.5)"},
    {"occurrenceCountTable", "loggrowth(1500,4000,19)", "loggrowth(1500,4000,19)",
     "loggrowth(1500,4000,19)"},
    {"proximityTable", "expdecay(500,3)", "expdecay(5000,3)", "expdecay(500,3)"},
    {"reverseProximityTable", "expdecay(400,3)", "expdecay(3000,3)", "expdecay(400,3)"},
    {"weightTable", "linear(1,0)", "linear(1,0)", "loggrowth(38,50,1)"},
};

}  // namespace

absl::StatusOr<BoostTable> BoostTable::Parse(absl::string_view text) {
  const std::pair<absl::string_view, absl::string_view> sides = absl::StrSplit(text, '(');
  std::vector<double> numbers;
  for (const absl::string_view number : absl::StrSplit(absl::StripSuffix(sides.second, ")"), ',')) {
    numbers.push_back(ParseNumber(absl::StripAsciiWhitespace(number)).value_or(NAN));
  }
  for (const auto& function : kFunctions) {
    if (sides.first != function.name || numbers.size() - function.arguments > 1) continue;
    const double size = numbers.size() > function.arguments ? numbers.back() : 256;
    if (!(size >= 1 && size <= kMaxSize) ||
        std::ranges::any_of(numbers, [](double x) { return std::isnan(x); }))
      break;
    BoostTable table;
    for (int x = 0; x < static_cast<int>(size); ++x) {
      table.values_.push_back(function.value(numbers.data(), x));
    }
    return table;
  }
  return Invalid("expected expdecay(w,t), loggrowth(w,t,s) or linear(w,t), with a size of at most ",
                 kMaxSize, " as a further argument, but found ", Quote(text));
}

absl::string_view BoostTable::OfRankType(absl::string_view type, absl::string_view property) {
  for (const auto& row : kRankTypes) {
    if (row.property != property || type == "empty") continue;
    return type == "identity" ? row.identity : type == "tags" ? row.tags : row.about;
  }
  return "linear(0,0)";
}

}  // namespace rankex
