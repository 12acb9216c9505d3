#include "search/documents/written_number.h"

#include <re2/re2.h>

#include "absl/strings/match.h"
#include "base/scalars.h"
#include "base/status.h"

namespace rankex {
namespace {

// Whether it is a number with this decimal mark, whose digits the other mark or a blank may group.
bool IsWrittenWith(absl::string_view number, char mark) {
  static const auto* const with_point =
      new RE2(R"([-+]?(\d*|[1-9]\d{0,2}([,' \x{A0}\x{202F}]\d{3})+)(\.\d*)?([eE][-+]?\d+)?)");
  static const auto* const with_comma =
      new RE2(R"([-+]?(\d*|[1-9]\d{0,2}([.' \x{A0}\x{202F}]\d{3})+)(,\d*)?([eE][-+]?\d+)?)");
  return RE2::FullMatch({number.data(), number.size()}, mark == '.' ? *with_point : *with_comma);
}

}  // namespace

char DecimalMarkOf(absl::string_view number) {
  const bool point = IsWrittenWith(number, '.');
  return point == IsWrittenWith(number, ',') ? '\0' : point ? '.' : ',';
}

absl::StatusOr<std::string> PlainNumber(absl::string_view number, char mark) {
  const absl::string_view plain = mark == '.' ? "-+.0123456789eE" : "-+0123456789eE";
  if (number.find_first_not_of(plain) == absl::string_view::npos) return std::string(number);
  const char shown = DecimalMarkOf(number);
  if (shown == 0 && !IsWrittenWith(number, '.')) return std::string(number);
  if (shown != 0 && mark != 0 && shown != mark) {
    return Invalid(Quote(number), " does not fit the decimal mark '", std::string(1, mark),
                   "' of the numbers before it");
  }
  if (shown == 0 && mark == 0 && number.find_first_of(".,") != absl::string_view::npos) {
    return Invalid("no number in the file tells whether ", Quote(number),
                   " has a decimal mark or grouped digits; save it without grouping, and with "
                   "decimal points and commas between cells");
  }
  const char decimal = shown != 0 ? shown : mark;
  std::string digits;
  for (const char c : number) {
    if (c == decimal || absl::StrContains("-+0123456789eE", c)) digits += c == decimal ? '.' : c;
  }
  return digits;
}

}  // namespace rankex
