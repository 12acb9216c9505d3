// One value of a field, taken out of its column to be worked on: by a script, an update or a
// condition. Reading and ranking documents that need none of these makes none.

#ifndef RANKEX_SEARCH_DOCUMENTS_DATUM_H_
#define RANKEX_SEARCH_DOCUMENTS_DATUM_H_

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "base/json.h"
#include "search/documents/field_builder.h"

namespace rankex {

struct Datum {
  struct Entry;
  using List = std::vector<Datum>;
  using Entries = std::vector<Entry>;  // Of a map, or of a struct by the members' names.

  std::variant<std::monostate, bool, int64_t, double, std::string, Tensor, List, Entries> value;

  template <typename T>
  const T* As() const {
    return std::get_if<T>(&value);
  }
  template <typename T>
  T* As() {
    return std::get_if<T>(&value);
  }
  bool is_null() const { return value.index() == 0; }
  // Of a bool or a number.
  std::optional<double> Number() const;
  // A primitive's text, and a description of anything else.
  std::string Text() const;
  // The value under a key or a member's name; null if there is none.
  const Datum* Find(absl::string_view key) const;
};

struct Datum::Entry {
  Datum key;
  Datum value;
};

Datum ToDatum(const FieldColumn& column, size_t row);
Datum ToDatum(JsonValue json);

// Adds a row. A map may also come as a list of entries, and a tensor as lists and maps of numbers.
absl::Status Append(const Datum& datum, FieldBuilder& builder);

// Less than 0, 0 or more; nothing if the two have no order. Whole numbers are compared exactly.
std::optional<int> Compare(const Datum& a, const Datum& b);
// Whether an order is what `comparison`, such as "<=", asks for.
bool Satisfies(int order, absl::string_view comparison);
// One of + - * / %, on whole numbers if both are. Null if either is, or for a division by zero.
absl::StatusOr<Datum> Calculate(const Datum& a, char op, const Datum& b);
// A number as a script or a condition writes it.
Datum ReadNumberLiteral(absl::string_view text);

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_DATUM_H_
