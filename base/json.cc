#include "base/json.h"

#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/text.h"

namespace rankex {

using simdjson::dom::element;
using simdjson::dom::element_type;

struct JsonAccess {
  static element Of(const JsonValue& value) { return std::bit_cast<element>(value.element_); }
  static JsonValue Wrap(element wrapped) {
    JsonValue value;
    value.element_ = std::bit_cast<decltype(value.element_)>(wrapped);
    return value;
  }
};

namespace {

// Deeper than any document, and shallow enough to recurse on.
constexpr size_t kMaxDepth = 200;

// The length of a number at the start of `text` that simdjson does not read, or 0: NaN, Infinity,
// or an integer that may be beyond 64 bits, as JavaScript and Go write 1e20.
size_t OddNumberLength(absl::string_view text) {
  constexpr size_t kLongDigits = 19;
  for (const absl::string_view word : {"NaN", "Infinity", "-Infinity"}) {
    if (absl::StartsWith(text, word)) return word.size();
  }
  const absl::string_view number = text.substr(0, text.find_first_not_of("+-.0123456789Ee"));
  const absl::string_view digits = absl::StripPrefix(number, "-");
  const bool is_long = digits.size() >= kLongDigits && digits[0] != '0' &&
                       std::ranges::all_of(digits, absl::ascii_isdigit);
  return is_long ? number.size() : 0;
}

std::string QuoteOddNumbers(absl::string_view text) {
  std::string quoted;
  quoted.reserve(text.size());
  bool in_string = false;
  for (size_t i = 0; i < text.size();) {
    const char c = text[i];
    if (c == '"') in_string = !in_string;
    const bool starts_value =
        !in_string && (i == 0 || absl::StrContains(":,[ \t\r\n", text[i - 1]));
    const size_t odd = starts_value ? OddNumberLength(text.substr(i)) : 0;
    const size_t length = odd > 0 ? odd : in_string && c == '\\' ? 2 : 1;
    const absl::string_view quote = odd > 0 ? "\"" : "";
    absl::StrAppend(&quoted, quote, text.substr(i, length), quote);
    i += length;
  }
  return quoted;
}

// Listens to a parser that, unlike simdjson, knows where an error is.
struct ErrorFinder : nlohmann::json_sax<nlohmann::json> {
  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_object(size_t) override { return true; }
  bool key(string_t&) override { return true; }
  bool end_object() override { return true; }
  bool start_array(size_t) override { return true; }
  bool end_array() override { return true; }
  bool parse_error(size_t, const std::string&, const nlohmann::json::exception& error) override {
    message = error.what();
    return false;
  }

  std::string message;
};

absl::Status DescribeError(absl::string_view text, size_t first_line, simdjson::error_code code) {
  const std::string quoted = QuoteOddNumbers(text);
  ErrorFinder finder;
  nlohmann::json::sax_parse(quoted, &finder);
  absl::string_view message = finder.message;
  const size_t place = message.find(absl::StrContains(text, '\n') ? "line " : "column ");
  if (place == absl::string_view::npos) {
    return Invalid("not valid JSON: ", simdjson::error_message(code));
  }
  // What it last read may be long, and is not escaped.
  message = message.substr(place, message.find("; last read") - place);
  size_t line = 0;
  if (!absl::ConsumePrefix(&message, "line ") ||
      !absl::SimpleAtoi(message.substr(0, message.find(',')), &line)) {
    return Invalid("not valid JSON at ", message);
  }
  return Invalid("not valid JSON at line ", first_line + line - 1,
                 message.substr(message.find(',')));
}

}  // namespace

JsonValue::Kind JsonValue::kind() const {
  switch (JsonAccess::Of(*this).type()) {
    case element_type::ARRAY:
      return Kind::kArray;
    case element_type::OBJECT:
      return Kind::kObject;
    case element_type::STRING:
      return Kind::kString;
    case element_type::BOOL:
      return Kind::kBool;
    case element_type::NULL_VALUE:
      return Kind::kNull;
    default:
      return Kind::kNumber;
  }
}

absl::string_view JsonValue::string() const {
  std::string_view text;
  if (JsonAccess::Of(*this).get(text)) return {};
  return {text.data(), text.size()};
}

absl::StatusOr<double> JsonValue::ToNumber() const {
  const element self = JsonAccess::Of(*this);
  if (double number = 0; !self.get(number)) return number;
  if (bool truth = false; !self.get(truth)) return truth ? 1.0 : 0.0;
  if (const std::optional<double> number = ParseNumber(string())) return *number;
  return Invalid("expected a number, but found ", Excerpt());
}

std::optional<int64_t> JsonValue::ToInteger() const {
  if (int64_t whole = 0; !JsonAccess::Of(*this).get(whole)) return whole;
  return std::nullopt;
}

std::string JsonValue::ToText() const { return is_string() ? std::string(string()) : ToJson(); }

std::string JsonValue::ToJson() const { return simdjson::minify(JsonAccess::Of(*this)); }

std::string JsonValue::Excerpt() const { return Shorten(ToJson(), 40); }

size_t JsonValue::size() const {
  const element self = JsonAccess::Of(*this);
  if (simdjson::dom::array array; !self.get(array)) return array.size();
  if (simdjson::dom::object object; !self.get(object)) return object.size();
  return 0;
}

std::optional<JsonValue> JsonValue::Find(absl::string_view key) const {
  element found;
  if (JsonAccess::Of(*this).at_key({key.data(), key.size()}).get(found)) return std::nullopt;
  return JsonAccess::Wrap(found);
}

std::optional<JsonValue> JsonValue::Element(size_t index) const {
  element found;
  if (JsonAccess::Of(*this).at(index).get(found)) return std::nullopt;
  return JsonAccess::Wrap(found);
}

absl::Status JsonValue::ForEachElement(absl::FunctionRef<absl::Status(JsonValue)> visit) const {
  simdjson::dom::array array;
  if (JsonAccess::Of(*this).get(array)) return Invalid("expected a list, but found ", Excerpt());
  for (const element item : array) RANKEX_RETURN_IF_ERROR(visit(JsonAccess::Wrap(item)));
  return absl::OkStatus();
}

absl::Status JsonValue::ForEachMember(
    absl::FunctionRef<absl::Status(absl::string_view, JsonValue)> visit) const {
  simdjson::dom::object object;
  if (JsonAccess::Of(*this).get(object)) {
    return Invalid("expected an object, but found ", Excerpt());
  }
  for (const auto [key, value] : object) {
    RANKEX_RETURN_IF_ERROR(visit({key.data(), key.size()}, JsonAccess::Wrap(value)));
  }
  return absl::OkStatus();
}

absl::Status JsonValue::AppendNumbers(std::vector<double>& numbers) const {
  simdjson::dom::array array;
  if (JsonAccess::Of(*this).get(array)) {
    return Invalid("expected a list of numbers, but found ", Excerpt());
  }
  for (const element item : array) {
    double number = 0;
    if (item.get(number)) {
      if (item.is_array()) {
        RANKEX_RETURN_IF_ERROR(JsonAccess::Wrap(item).AppendNumbers(numbers));
        continue;
      }
      RANKEX_ASSIGN_OR_RETURN(number, JsonAccess::Wrap(item).ToNumber());
    }
    numbers.push_back(number);
  }
  return absl::OkStatus();
}

struct JsonParser::State {
  simdjson::dom::parser parser;
  simdjson::error_code error = simdjson::SUCCESS;
};

JsonParser::JsonParser() : state_(std::make_unique<State>()) {
  state_->error = state_->parser.allocate(0, kMaxDepth);
}

JsonParser::~JsonParser() = default;

std::optional<JsonValue> JsonParser::TryParse(absl::string_view text) {
  element root;
  state_->error = state_->parser.parse(text.data(), text.size()).get(root);
  if (state_->error) {
    const std::string quoted = QuoteOddNumbers(text);
    if (quoted.size() == text.size()) return std::nullopt;
    state_->error = state_->parser.parse(quoted.data(), quoted.size()).get(root);
  }
  if (state_->error) return std::nullopt;
  return JsonAccess::Wrap(root);
}

absl::StatusOr<JsonValue> JsonParser::Parse(absl::string_view text, size_t first_line) {
  if (const std::optional<JsonValue> root = TryParse(text)) return *root;
  return DescribeError(text, first_line, state_->error);
}

std::string JsonString(absl::string_view text) {
  // Most are short keys that need no escape, for which the library's set-up is nearly all the time.
  const auto is_plain = [](unsigned char c) {
    return c >= ' ' && c <= '~' && c != '"' && c != '\\';
  };
  if (std::ranges::all_of(text, is_plain)) return absl::StrCat("\"", text, "\"");
  return nlohmann::json(std::string(text))
      .dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace rankex
