#include "search/tree/area.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"

namespace rankex {
namespace {

// Vespa goes by the Earth's radius at the poles here.
constexpr double kDegreesPerKm = 180 / (std::numbers::pi * 6356.752);
constexpr absl::string_view kDirections = "NSEW";

struct Angle {
  double degrees = 0;
  char direction = 0;  // 'N', 'E', or 0 if it does not say.
};

absl::StatusOr<Angle> ReadAngle(absl::string_view text) {
  if (const std::optional<double> number = ParseNumber(text)) return Angle{*number};
  Angle angle;
  const size_t letter = text.find_first_of(kDirections);
  const char direction = letter == absl::string_view::npos ? '\0' : text[letter];
  if (direction != 0) angle.direction = direction == 'N' || direction == 'S' ? 'N' : 'E';
  const std::string numbers = absl::StrReplaceAll(
      text, {{"°", " "}, {"o", " "}, {"'", " "}, {"\"", " "}, {std::string(1, direction), " "}});
  double unit = 1;
  for (const absl::string_view part : absl::StrSplit(numbers, ' ', absl::SkipEmpty())) {
    angle.degrees += unit * std::abs(ParseNumber(part).value_or(NAN));
    unit /= 60;
  }
  if (unit == 1 || std::isnan(angle.degrees)) return Invalid(Quote(text), " is not an angle");
  const bool is_negative = absl::StrContains(text, '-') || direction == 'S' || direction == 'W';
  if (is_negative) angle.degrees = -angle.degrees;
  return angle;
}

}  // namespace

absl::StatusOr<Area::Point> ReadPoint(absl::string_view first, absl::string_view second) {
  RANKEX_ASSIGN_OR_RETURN(Angle latitude, ReadAngle(first));
  RANKEX_ASSIGN_OR_RETURN(Angle longitude, ReadAngle(second));
  if (latitude.direction == 'E') std::swap(latitude, longitude);
  if (latitude.direction == 'E' || longitude.direction == 'N' ||
      !(std::abs(latitude.degrees) <= 90.1 && std::abs(longitude.degrees) <= 180.1)) {
    return Invalid(
        "expected a latitude from -90 to 90 and a longitude from -180 to 180, but found ",
        Quote(first), " and ", Quote(second));
  }
  return Area::Point{static_cast<int32_t>(latitude.degrees * 1e6),
                     static_cast<int32_t>(longitude.degrees * 1e6)};
}

absl::StatusOr<Area::Point> ReadPoint(absl::string_view text) {
  text = absl::StripAsciiWhitespace(text);
  size_t middle = text.find_first_of(";,");
  if (middle != absl::string_view::npos) {
    return ReadPoint(text.substr(0, middle), absl::StripAsciiWhitespace(text.substr(middle + 1)));
  }
  // The letters stand before their numbers or after them.
  const bool letters_lead = text.find_first_of(kDirections) == 0;
  middle = text.find_first_of(kDirections, 1);
  middle = middle == absl::string_view::npos ? text.find(' ') : middle + (letters_lead ? 0 : 1);
  middle = std::min(middle, text.size());
  return ReadPoint(text.substr(0, middle), absl::StripAsciiWhitespace(text.substr(middle)));
}

absl::StatusOr<int64_t> ReadRadius(absl::string_view text, bool may_be_bare) {
  constexpr std::pair<absl::string_view, double> kUnits[] = {{"km", kDegreesPerKm},
                                                             {"m", kDegreesPerKm / 1000},
                                                             {"miles", kDegreesPerKm * 1.609344},
                                                             {"mi", kDegreesPerKm * 1.609344},
                                                             {"deg", 1},
                                                             {"d", 1},
                                                             {"", 1e-6}};
  for (const auto& [unit, degrees] : kUnits) {
    absl::string_view number = text;
    if (!absl::ConsumeSuffix(&number, unit) || (unit.empty() && !may_be_bare)) continue;
    const std::optional<double> size = ParseNumber(absl::StripAsciiWhitespace(number));
    if (!size || std::isnan(*size)) continue;
    return *size < 0 ? -1 : static_cast<int64_t>(std::min(*size * degrees * 1e6, 0x1p31));
  }
  return Invalid("expected a radius with its unit, such as \"5 km\", but found ", Quote(text));
}

absl::Status ReadBox(absl::string_view text, Area& area) {
  std::map<std::string, std::string> sides;
  for (const absl::string_view side :
       absl::StrSplit(text, absl::ByAnyChar(", ;"), absl::SkipEmpty())) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(side, '=');
    sides[absl::AsciiStrToLower(parts.first)] = parts.second;
  }
  RANKEX_ASSIGN_OR_RETURN(area.south_west, ReadPoint(sides["s"], sides["w"]));
  RANKEX_ASSIGN_OR_RETURN(area.north_east, ReadPoint(sides["n"], sides["e"]));
  return absl::OkStatus();
}

}  // namespace rankex
