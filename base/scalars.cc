#include "base/scalars.h"

#include <charconv>
#include <cmath>

#include "absl/strings/charconv.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"

namespace rankex {
namespace {

constexpr absl::string_view kEscaped = "\"'\\\f\n\r\t";
constexpr absl::string_view kEscapeLetters = "\"'\\fnrt";

}  // namespace

std::optional<double> ParseNumber(absl::string_view text) {
  if (absl::ConsumePrefix(&text, "+") && absl::StartsWith(text, "-")) return std::nullopt;
  if (text.find_first_of("xX(") != absl::string_view::npos) return std::nullopt;
  double value = 0;
  const auto [end, error] = absl::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc::invalid_argument || end != text.data() + text.size()) return std::nullopt;
  if (error == std::errc::result_out_of_range && std::fabs(value) > 1) {
    return std::copysign(HUGE_VAL, value);
  }
  return value;
}

std::string Quote(absl::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const size_t escape = c == '\'' ? absl::string_view::npos : kEscaped.find(c);
    if (escape != absl::string_view::npos) quoted += '\\';
    quoted += escape != absl::string_view::npos ? kEscapeLetters[escape] : c;
  }
  return EscapeControls(quoted) + '"';
}

absl::StatusOr<std::string> Unquote(absl::string_view quoted) {
  if (quoted.size() < 2 || quoted.front() != quoted.back()) {
    return Invalid("the string has no closing quote");
  }
  std::string text;
  const absl::string_view body = quoted.substr(1, quoted.size() - 2);
  for (size_t i = 0; i < body.size(); ++i) {
    if (body[i] != '\\') {
      text += body[i];
      continue;
    }
    if (++i == body.size()) return Invalid("the string has no closing quote");
    const size_t escape = kEscapeLetters.find(body[i]);
    const std::optional<char> byte = ParseHexByte(body.substr(i + 1, 2));
    if (escape != absl::string_view::npos) {
      text += kEscaped[escape];
    } else if (body[i] == 'x' && byte) {
      text += *byte;
      i += 2;
    } else {
      return Invalid(R"(unknown escape in a string; use \" \' \\ \f \n \r \t or \xHH)");
    }
  }
  return text;
}

std::optional<char> ParseHexByte(absl::string_view digits) {
  unsigned char byte = 0;
  const char* end = digits.data() + digits.size();
  if (digits.size() != 2 || std::from_chars(digits.data(), end, byte, 16).ptr != end) {
    return std::nullopt;
  }
  return static_cast<char>(byte);
}

}  // namespace rankex
