// The words of a literal: numbers, labels, quoted strings and hex cells.

#include <algorithm>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "tensor/literal.h"
#include "tensor/status_macros.h"
#include "tensor/text.h"

namespace rankex {
namespace {

constexpr absl::string_view kEscaped = "\"'\\\f\n\r\t";
constexpr absl::string_view kEscapeLetters = "\"'\\fnrt";

std::optional<char> ParseHexByte(absl::string_view digits) {
  unsigned char byte = 0;
  const char* end = digits.data() + digits.size();
  if (digits.size() != 2 || std::from_chars(digits.data(), end, byte, 16).ptr != end) {
    return std::nullopt;
  }
  return static_cast<char>(byte);
}

}  // namespace

std::string PrintNumber(double value, CellType type) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-Infinity" : "Infinity";
  char text[32];
  // Whole numbers read better as 100000 than as 1e+05.
  const bool whole = value == std::trunc(value) && std::fabs(value) < 1e15;
  if (whole)
    return {text, std::to_chars(text, std::end(text), value, std::chars_format::fixed).ptr};
  if (type != CellType::kDouble) {
    std::string shortest(text, std::to_chars(text, std::end(text), static_cast<float>(value)).ptr);
    // Readers round twice, through double, which for a few floats lands on a neighbour.
    if (Narrow(type, ParseNumber(shortest).value_or(0)) == value) return shortest;
  }
  return {text, std::to_chars(text, std::end(text), value).ptr};
}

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

std::string PrintLabel(absl::string_view label) {
  const auto is_word = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  const bool integer = std::all_of(label.begin(), label.end(), absl::ascii_isdigit) &&
                       label.size() < 19 && (label.size() == 1 || !absl::StartsWith(label, "0"));
  const bool plain = !label.empty() && std::all_of(label.begin(), label.end(), is_word) &&
                     (integer || !absl::ascii_isdigit(label[0]));
  return plain ? std::string(label) : Quote(label);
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

absl::Status ParseHexCells(absl::string_view hex, CellType type, size_t count, void* cells) {
  const size_t width = CellSize(type);
  if (hex.size() != 2 * width * count) {
    return Invalid(count, " ", CellTypeName(type), " cells need ", 2 * width * count,
                   " hex digits, not ", hex.size());
  }
  for (size_t i = 0; i < width * count; ++i) {
    const std::optional<char> byte = ParseHexByte(hex.substr(2 * i, 2));
    if (!byte) return Invalid(Quote(hex.substr(2 * i, 2)), " is not a pair of hex digits");
    // Widths are powers of two, so this reverses the bytes of each cell.
    static_cast<char*>(cells)[i ^ (width - 1)] = *byte;
  }
  return absl::OkStatus();
}

}  // namespace rankex
