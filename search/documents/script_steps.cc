#include "search/documents/script_steps.h"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/time.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/text.h"
#include "search/documents/chunks.h"
#include "search/text/unicode.h"

namespace rankex {
namespace {

using Arguments = std::vector<std::string>;
using Result = absl::StatusOr<Datum>;

absl::Status Needs(absl::string_view what, const Datum& value) {
  return Invalid("a step needs ", what, ", but got ", Quote(Shorten(value.Text(), 40)));
}

// Of a string, or of each in a list.
Result Respell(const Datum& value, std::string (*respell)(absl::string_view)) {
  if (const auto* text = value.As<std::string>()) return Datum{respell(*text)};
  if (value.As<Datum::List>() == nullptr) return value;
  Datum::List list;
  for (const Datum& element : *value.As<Datum::List>()) {
    RANKEX_ASSIGN_OR_RETURN(list.emplace_back(), Respell(element, respell));
  }
  return Datum{std::move(list)};
}

Result ToNumber(const Datum& value) {
  if (value.Number()) return value;
  const std::string text = value.Text();
  if (!ParseNumber(absl::StripAsciiWhitespace(text))) return Needs("a number", value);
  if (int64_t whole = 0; absl::SimpleAtoi(text, &whole)) return Datum{whole};
  return Datum{*ParseNumber(absl::StripAsciiWhitespace(text))};
}

Result ToWhole(const Datum& value, const Arguments&) {
  RANKEX_ASSIGN_OR_RETURN(Datum number, ToNumber(value));
  if (number.As<int64_t>() != nullptr) return number;
  if (!(std::fabs(*number.Number()) < 0x1p63)) return Needs("a number of 64 bits", value);
  return Datum{static_cast<int64_t>(*number.Number())};
}

Result ToDouble(const Datum& value, const Arguments&) {
  RANKEX_ASSIGN_OR_RETURN(const Datum number, ToNumber(value));
  return Datum{*number.Number()};
}

Result ToBool(const Datum& value, const Arguments&) {
  return Datum{value.Number() ? *value.Number() != 0 : !value.Text().empty()};
}

Result ToEpochSecond(const Datum& value, const Arguments&) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, value.Text(), &time, nullptr)) {
    return Needs("a time such as 2024-01-31T12:00:00Z", value);
  }
  return Datum{absl::ToUnixSeconds(time)};
}

// The bits of a position's millionths of a degree, in turns.
Result ZCurve(const Datum& value, const Arguments&) {
  uint64_t code = 0;
  for (const int side : {0, 1}) {
    const Datum* angle = value.Find(side == 0 ? "lng" : "lat");
    if (angle == nullptr || !(std::fabs(angle->Number().value_or(NAN)) <= 360))
      return Needs("a position", value);
    const auto bits = static_cast<uint32_t>(std::lround(*angle->Number() * 1e6));
    for (int bit = 0; bit < 32; ++bit) code |= uint64_t{bits >> bit & 1} << (2 * bit + side);
  }
  return Datum{static_cast<int64_t>(code)};
}

// As Java's String.split, which drops the empty strings at the end.
Result Split(const Datum& value, const Arguments& arguments) {
  if (value.As<std::string>() == nullptr || arguments.size() != 1)
    return Needs("a string and a pattern", value);
  thread_local std::optional<RE2> pattern;
  if (!pattern || pattern->pattern() != arguments[0]) pattern.emplace(arguments[0], RE2::Quiet);
  if (!pattern->ok()) return Invalid("split cannot use its pattern: ", pattern->error());
  const std::string& text = *value.As<std::string>();
  Datum::List pieces;
  size_t start = 0;
  re2::StringPiece match;
  for (size_t from = 0;
       from < text.size() && pattern->Match(text, from, text.size(), RE2::UNANCHORED, &match, 1);) {
    const size_t at = match.data() - text.data();
    if (!match.empty() || at > start) pieces.push_back({text.substr(start, at - start)});
    from = start = at + match.size();
    for (bool stays = match.empty(); stays;
         stays = from < text.size() && ContinuesCharacter(text[from]))
      ++from;
  }
  pieces.push_back({text.substr(start)});
  while (!pieces.empty() && pieces.back().As<std::string>()->empty()) pieces.pop_back();
  return Datum{std::move(pieces)};
}

Result Join(const Datum& value, const Arguments& arguments) {
  if (value.As<Datum::List>() == nullptr || arguments.size() != 1)
    return Needs("an array and a separator", value);
  const auto text = [](std::string* out, const Datum& element) { *out += ScriptText(element); };
  return Datum{absl::StrJoin(*value.As<Datum::List>(), arguments[0], text)};
}

// From one character up to another.
Result Substring(const Datum& value, const Arguments& arguments) {
  size_t from = 0;
  size_t to = 0;
  if (arguments.size() != 2 || !absl::SimpleAtoi(arguments[0], &from) ||
      !absl::SimpleAtoi(arguments[1], &to)) {
    return Invalid("expected: substring FROM TO");
  }
  std::string kept;
  size_t characters = 0;
  for (const char c : value.Text()) {
    characters += ContinuesCharacter(c) ? 0 : 1;
    if (characters > from && characters <= to) kept += c;
  }
  return Datum{std::move(kept)};
}

Result Chunk(const Datum& value, const Arguments& arguments) {
  const auto* text = value.As<std::string>();
  if (text == nullptr) return Needs("a string", value);
  size_t length = 1000;
  const bool by_length = !arguments.empty() && arguments[0] == "fixed-length";
  if (by_length ? arguments.size() > 1 && (!absl::SimpleAtoi(arguments[1], &length) || length == 0)
                : arguments != Arguments{"sentence"}) {
    return Invalid(
        "rankex runs `chunk sentence` and `chunk fixed-length [CHARACTERS]`; for another "
        "chunker, give this field's value in the document");
  }
  Datum::List chunks;
  for (const absl::string_view chunk :
       by_length ? ChunkByLength(*text, length) : ChunkBySentence(*text))
    chunks.push_back({std::string(chunk)});
  return Datum{std::move(chunks)};
}

Result GetField(const Datum& value, const Arguments& arguments) {
  if (value.As<Datum::Entries>() == nullptr || arguments.size() != 1)
    return Needs("a struct and a member's name", value);
  const Datum* member = value.Find(arguments[0]);
  return member != nullptr ? *member : Datum();
}

// A tensor with the labels of `value`, each of whose cells is made from up to `group` cells of it.
Datum Regroup(const Tensor& value, const TensorType& type, size_t group,
              absl::FunctionRef<double(size_t first, size_t end)> make) {
  TensorBuilder builder(type);
  const size_t size = value.type().subspace_size();
  for (size_t subspace = 0; subspace < value.subspace_count(); ++subspace) {
    const absl::Span<const std::string> labels = value.labels(subspace);
    size_t first = subspace * size;
    for (double& cell : builder.Subspace({labels.begin(), labels.end()})) {
      cell = make(first, std::min(first + group, (subspace + 1) * size));
      first += group;
    }
  }
  return {builder.Build()};
}

Result Binarize(const Datum& value, const Arguments& arguments) {
  const auto* tensor = value.As<Tensor>();
  if (tensor == nullptr) return Needs("a tensor", value);
  const double threshold = arguments.empty() ? 0 : ParseNumber(arguments[0]).value_or(0);
  return Regroup(*tensor, tensor->type(), 1,
                 [&](size_t i, size_t /*end*/) { return tensor->cell(i) > threshold; });
}

// The last byte is filled up with zeros.
Result PackBits(const Datum& value, const Arguments&) {
  const auto* tensor = value.As<Tensor>();
  if (tensor == nullptr || tensor->type().indexed_dimensions().size() != 1)
    return Needs("a tensor with one indexed dimension", value);
  std::vector<Dimension> dimensions = tensor->type().dimensions();
  for (Dimension& dimension : dimensions) dimension.size = (dimension.size + 7) / 8;
  RANKEX_ASSIGN_OR_RETURN(const TensorType type, TensorType::Make(CellType::kInt8, dimensions));
  return Regroup(*tensor, type, 8, [&](size_t first, size_t end) {
    int byte = 0;
    for (size_t i = first; i < first + 8; ++i)
      byte = 2 * byte + (i < end && tensor->cell(i) > 0 ? 1 : 0);
    return byte;
  });
}

std::string Trim(absl::string_view text) { return std::string(absl::StripAsciiWhitespace(text)); }

constexpr std::pair<absl::string_view, ScriptStep> kSteps[] = {
    {"binarize", Binarize},
    {"chunk", Chunk},
    {"get_field", GetField},
    {"join", Join},
    {"lowercase", [](const Datum& value, const Arguments&) { return Respell(value, Lowercase); }},
    {"pack_bits", PackBits},
    {"split", Split},
    {"substring", Substring},
    {"to_array",
     [](const Datum& value, const Arguments&) -> Result { return Datum{Datum::List{value}}; }},
    {"to_bool", ToBool},
    {"to_byte", ToWhole},
    {"to_double", ToDouble},
    {"to_epoch_second", ToEpochSecond},
    {"to_float", ToDouble},
    {"to_int", ToWhole},
    {"to_long", ToWhole},
    {"to_string",
     [](const Datum& value, const Arguments&) -> Result { return Datum{ScriptText(value)}; }},
    {"to_wset",
     [](const Datum& value, const Arguments&) -> Result {
       return Datum{Datum::Entries{{value, {1.0}}}};
     }},
    {"trim", [](const Datum& value, const Arguments&) { return Respell(value, Trim); }},
    {"zcurve", ZCurve},
};

}  // namespace

std::string ScriptText(const Datum& value) {
  const auto* number = value.As<double>();
  if (number == nullptr || !std::isfinite(*number)) return value.Text();
  const double size = std::fabs(*number);
  const bool is_plain = size == 0 || (size >= 1e-3 && size < 1e7);
  char text[32];
  char* const end =
      std::to_chars(text, std::end(text), *number,
                    is_plain ? std::chars_format::fixed : std::chars_format::scientific)
          .ptr;
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(absl::string_view(text, end - text), 'e');
  const auto& [digits, exponent] = parts;
  return absl::StrCat(digits, digits.find('.') == std::string::npos ? ".0" : "",
                      is_plain ? "" : absl::StrCat("E", std::stoi(exponent)));
}

ScriptStep FindScriptStep(absl::string_view command) {
  for (const auto& [name, step] : kSteps) {
    if (name == command) return step;
  }
  return nullptr;
}

}  // namespace rankex
