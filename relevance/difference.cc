#include "relevance/difference.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "search/query/query.h"
#include "tensor/cells.h"
#include "tensor/forms/literal.h"

namespace rankex {
namespace {

constexpr size_t kCellsShown = 10;

// The value of the last digit that is needed to write a number: 0.01 for 1.25.
double LastDigit(double number) {
  char text[32];
  const char* end = std::to_chars(text, std::end(text), number, std::chars_format::scientific).ptr;
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(absl::string_view(text, end - text), 'e');
  const auto digits = std::ranges::count_if(parts.first, absl::ascii_isdigit);
  return std::pow(10.0, ParseNumber(parts.second).value_or(0) + 1 - static_cast<double>(digits));
}

// By the default tolerance alone, all numbers below it would agree.
bool AgreeInSize(double actual, double expected) {
  const double size = std::abs(expected);
  if (size == 0) return true;
  // Six decimals may have been cut off instead of rounded.
  const double digit = LastDigit(expected);
  const double rounding = digit > kDefaultTolerance / 2 ? std::min(digit, size / 2) : digit / 2;
  return std::abs(actual - expected) <= std::max(rounding, size / 100);
}

bool Agree(double actual, double expected, double tolerance) {
  if (actual == expected || !std::isfinite(expected)) {
    return std::isnan(expected) ? std::isnan(actual) : actual == expected;
  }
  return std::abs(actual - expected) <= tolerance * std::max(1.0, std::abs(expected)) &&
         (tolerance != kDefaultTolerance || AgreeInSize(actual, expected));
}

}  // namespace

std::string DescribeDifference(const Tensor& actual, const std::string& expected,
                               double tolerance) {
  const TensorType& type = actual.type();
  // The expected cells are not narrowed, or 1.9 would agree with the int8 1.
  const absl::StatusOr<Tensor> wanted =
      InputValue{.text = expected}.As(type.WithCellType(CellType::kDouble));
  if (!wanted.ok()) {
    return absl::StrCat(
        "expected ", expected, ", but got ",
        actual.cell_count() <= kCellsShown ? PrintLiteral(actual) : type.ToString());
  }
  // A word stands for its hash, which is equal or not, but never near.
  if (type.is_scalar() && !ParseNumber(expected)) {
    if (actual.AsDouble() == wanted->AsDouble()) return "";
    return absl::StrCat("expected ", Quote(expected), ", but got ", PrintLiteral(actual));
  }
  // For each subspace, where its cells start in the expected value and in the actual one.
  std::map<Labels, std::array<std::optional<size_t>, 2>> subspaces;
  const Tensor* sides[] = {&*wanted, &actual};
  for (size_t side = 0; side < 2; ++side) {
    for (size_t i = 0; i < sides[side]->subspace_count(); ++i) {
      const absl::Span<const std::string> labels = sides[side]->labels(i);
      subspaces[{labels.begin(), labels.end()}][side] = i * type.subspace_size();
    }
  }
  std::vector<std::string> lines;
  size_t count = 0;
  for (const auto& [labels, starts] : subspaces) {
    const auto [want, got] = starts;
    for (size_t i = 0; i < type.subspace_size(); ++i) {
      if (want && got && Agree(actual.cell(*got + i), wanted->cell(*want + i), tolerance)) continue;
      if (++count > kCellsShown) continue;
      lines.push_back(absl::StrCat(
          type.is_scalar() ? "" : PrintAddress(SpellAddress(type, labels, i)) + ": ", "expected ",
          want ? PrintNumber(wanted->cell(*want + i)) : "no cell", ", but got ",
          got ? PrintNumber(actual.cell(*got + i), type.cell_type()) : "no cell"));
    }
  }
  if (count > kCellsShown)
    lines.push_back(absl::StrCat("and ", count - kCellsShown, " more cells"));
  return absl::StrJoin(lines, "\n");
}

}  // namespace rankex
