// JSON text as a tree of views. Only json_value.cc sees the parser's headers.
//
//   JsonParser parser;
//   RANKEX_ASSIGN_OR_RETURN(const JsonValue root, parser.Parse(text));
//   if (const std::optional<JsonValue> id = root.Find("id")) ...

#ifndef RANKEX_BASE_JSON_H_
#define RANKEX_BASE_JSON_H_

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rankex {

// Valid until its parser reads another text.
class JsonValue {
 public:
  enum class Kind : uint8_t { kNull, kBool, kNumber, kString, kArray, kObject };

  Kind kind() const;
  bool is_null() const { return kind() == Kind::kNull; }
  bool is_string() const { return kind() == Kind::kString; }
  bool is_array() const { return kind() == Kind::kArray; }
  bool is_object() const { return kind() == Kind::kObject; }

  // Empty for anything but a string.
  absl::string_view string() const;
  // A number, a number in quotes, or true and false as 1 and 0.
  absl::StatusOr<double> ToNumber() const;
  // A number that was written as a whole one of 64 bits, exactly.
  std::optional<int64_t> ToInteger() const;
  // A string's contents, or else the value as compact JSON.
  std::string ToText() const;
  std::string ToJson() const;
  // The start of the value, for a message.
  std::string Excerpt() const;

  // Of an array or an object; otherwise 0.
  size_t size() const;
  std::optional<JsonValue> Find(absl::string_view key) const;
  std::optional<JsonValue> Element(size_t index) const;

  // Each fails on a value of another kind, and stops at the first error.
  absl::Status ForEachElement(absl::FunctionRef<absl::Status(JsonValue)> visit) const;
  absl::Status ForEachMember(
      absl::FunctionRef<absl::Status(absl::string_view, JsonValue)> visit) const;

  // Appends the numbers of an array, or of nested arrays in row-major order.
  absl::Status AppendNumbers(std::vector<double>& numbers) const;

 private:
  friend struct JsonAccess;
  std::array<uintptr_t, 2> element_ = {};
};

// Also reads NaN, Infinity and -Infinity as Python writes them: they become strings.
class JsonParser {
 public:
  JsonParser();
  ~JsonParser();

  // An error gives the column, and the line if `text` has several.
  absl::StatusOr<JsonValue> Parse(absl::string_view text, size_t first_line = 1);
  // The same without the cost of explaining a failure.
  std::optional<JsonValue> TryParse(absl::string_view text);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// A JSON string. Bytes that are not UTF-8 become U+FFFD.
std::string JsonString(absl::string_view text);

}  // namespace rankex

#endif  // RANKEX_BASE_JSON_H_
