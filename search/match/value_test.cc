#include "search/match/value_test.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>
#include <numeric>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "base/scalars.h"
#include "re2/re2.h"
#include "search/text/unicode.h"

namespace rankex {
namespace {

using Op = QueryNode::Op;
using Kind = FieldType::Kind;

// The least code that a lower bound allows, or the greatest for an upper one; nothing if there is
// none.
std::optional<int64_t> CodeWithin(const QueryNode::Bound& bound, bool is_lower, Kind kind) {
  const int64_t step = !bound.is_open ? 0 : is_lower ? 1 : -1;
  int64_t code = 0;
  if (kind == Kind::kBool && (bound.number == "true" || bound.number == "false")) {
    return bound.number == "true" ? 1 : 0;
  }
  if (kind <= Kind::kInteger && absl::SimpleAtoi(bound.number, &code)) {
    return __builtin_add_overflow(code, step, &code) ? std::nullopt : std::optional(code);
  }
  double number = 0;
  if (!absl::SimpleAtod(bound.number, &number) || std::isnan(number)) return std::nullopt;
  if (kind > Kind::kInteger) {
    return AttributeValues::CodeOf(kind == Kind::kFloat ? static_cast<float>(number) : number) +
           step;
  }
  const double whole = is_lower ? std::ceil(number) : std::floor(number);
  if (std::abs(whole) < 0x1p63) return static_cast<int64_t>(whole) + (whole == number ? step : 0);
  if ((whole > 0) == is_lower) return std::nullopt;
  return is_lower ? INT64_MIN : INT64_MAX;
}

std::optional<int64_t> CodeOf(const std::string& text, Kind kind, const AttributeValues& values) {
  if (kind == Kind::kString) return values.Find(text);
  if (kind > Kind::kDouble) return std::nullopt;
  const std::optional<int64_t> code = CodeWithin({text}, true, kind);
  return code == CodeWithin({text}, false, kind) ? code : std::nullopt;
}

std::u32string Characters(absl::string_view text) {
  std::u32string characters;
  while (!text.empty()) characters += TakeCharacter(text);
  return characters;
}

// Whether few enough insertions, deletions and replacements make the word of the value, or of its
// start.
bool IsNear(const QueryNode& fuzzy, const std::u32string& word, const std::u32string& value) {
  const size_t fixed = fuzzy.fixed_prefix;
  if (word.compare(0, fixed, value, 0, fixed) != 0) return false;
  std::vector<size_t> edits(word.size() + 1);
  std::iota(edits.begin(), edits.end(), 0);
  for (const char32_t character : value) {
    if (fuzzy.is_prefix && edits.back() <= fuzzy.distance) return true;
    size_t diagonal = edits[0]++;
    for (size_t i = 1; i < edits.size(); ++i) {
      const size_t replaced = diagonal + (word[i - 1] == character ? 0 : 1);
      diagonal = std::exchange(edits[i], std::min({replaced, edits[i] + 1, edits[i - 1] + 1}));
    }
    if (*std::ranges::min_element(edits) > fuzzy.distance) return false;
  }
  return edits.back() <= fuzzy.distance;
}

std::function<bool(const std::string&)> TextTest(const QueryNode& leaf, const Field& field,
                                                 const AttributeValues& values) {
  if (leaf.op == Op::kRegex) {
    RE2::Options options(RE2::Quiet);
    options.set_case_sensitive(field.matching.is_cased);
    return [pattern = std::make_shared<RE2>(leaf.text, options)](const std::string& value) {
      return RE2::PartialMatch(value, *pattern);
    };
  }
  const std::string part = values.Fold(leaf.text);
  if (leaf.op == Op::kFuzzy) {
    return [&leaf, word = Characters(part)](const std::string& value) {
      return IsNear(leaf, word, Characters(value));
    };
  }
  return [op = leaf.op, part](const std::string& value) {
    return op == Op::kPrefix   ? absl::StartsWith(value, part)
           : op == Op::kSuffix ? absl::EndsWith(value, part)
                               : absl::StrContains(value, part);
  };
}

bool IsInside(const Area& area, int64_t position) {
  const int32_t latitude = AttributeValues::Latitude(position);
  const int32_t longitude = AttributeValues::Longitude(position);
  return latitude >= area.south_west.latitude && latitude <= area.north_east.latitude &&
         longitude >= area.south_west.longitude && longitude <= area.north_east.longitude &&
         (area.radius < 0 ||
          SquaredDistance(area, position) <= static_cast<double>(area.radius * area.radius));
}

}  // namespace

double SquaredDistance(const Area& area, int64_t position) {
  if (!area.center) return 0;
  const auto [latitude, longitude] = *area.center;
  const double aspect = std::cos(latitude * std::numbers::pi / 180e6);
  const double north = static_cast<double>(AttributeValues::Latitude(position)) - latitude;
  const double east =
      std::trunc(aspect * (static_cast<double>(AttributeValues::Longitude(position)) - longitude));
  return north * north + east * east;
}

ValueTest::ValueTest(const QueryNode& leaf, const Field& field, const AttributeValues& values)
    : leaf_(leaf), values_(values) {
  const Kind kind = field.element().kind;
  const auto narrow = [&](std::optional<int64_t> low, std::optional<int64_t> high) {
    is_range_ = true;
    low_ = std::max(low_, low.value_or(INT64_MAX));
    high_ = low ? high.value_or(INT64_MIN) : INT64_MIN;
  };
  if (leaf.op == Op::kWord) {
    const std::optional<int64_t> code = CodeOf(leaf.text, kind, values);
    narrow(code, code);
  } else if (leaf.op == Op::kRange && field.element().is_number()) {
    narrow(leaf.low.number.empty() ? low_ : CodeWithin(leaf.low, true, kind),
           leaf.high.number.empty() ? high_ : CodeWithin(leaf.high, false, kind));
  } else if (leaf.op >= Op::kPrefix && leaf.op <= Op::kFuzzy && kind == Kind::kString) {
    fits_ = TextTest(leaf, field, values);
    verdicts_.resize(values.string_count());
  }
  for (const QueryNode::Key& key : leaf.keys) {
    if (const std::optional<int64_t> code = CodeOf(key.text, kind, values))
      keys_[*code] = key.weight;
  }
}

std::optional<int32_t> ValueTest::Examine(int64_t code) {
  bool matches = leaf_.op == Op::kArea && IsInside(leaf_.area, code);
  if (fits_) {
    std::optional<bool>& verdict = verdicts_[code];
    if (!verdict) verdict = fits_(values_.string(code));
    matches = *verdict;
  }
  if (matches) return 1;
  const auto key = keys_.find(code);
  return key == keys_.end() ? std::nullopt : std::optional(key->second);
}

}  // namespace rankex
