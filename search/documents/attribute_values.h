// An attribute as queries search and sort it. Every value is one int64, its *code*:
//
//   a whole number or a bool   itself
//   a fraction                 bits that order as the numbers do
//   a string                   its number in a dictionary, in lower case unless the field is cased
//   a position                 its latitude and longitude in millionths of a degree

#ifndef RANKEX_SEARCH_DOCUMENTS_ATTRIBUTE_VALUES_H_
#define RANKEX_SEARCH_DOCUMENTS_ATTRIBUTE_VALUES_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"
#include "search/documents/field_column.h"

namespace rankex {

class AttributeValues {
 public:
  // The code of a null in an array, and of NaN.
  static constexpr int64_t kUnset = INT64_MIN;
  // For Select(): a document without the field.
  static constexpr uint32_t kNoRow = UINT32_MAX;

  static int64_t CodeOf(double fraction);
  static int32_t Latitude(int64_t code) { return static_cast<int32_t>(code >> 32); }
  static int32_t Longitude(int64_t code) { return static_cast<int32_t>(code); }

  AttributeValues(FieldType::Kind kind, bool is_cased) : kind_(kind), is_cased_(is_cased) {}

  // Adds a document, from a column of single values, arrays or weighted sets.
  void Append(const FieldColumn& column, size_t row);
  AttributeValues Select(absl::Span<const uint32_t> rows) const;

  // One for each element. A single string or bool always has one, as in Vespa.
  absl::Span<const int64_t> codes(size_t row) const {
    return {codes_.data() + ends_[row], ends_[row + 1] - ends_[row]};
  }
  int32_t weight(size_t row, size_t element) const {
    return weights_.empty() ? 1 : weights_[ends_[row] + element];
  }

  size_t string_count() const { return dictionary_->strings.size(); }
  const std::string& string(int64_t code) const { return dictionary_->strings[code]; }
  // The text as the dictionary would hold it.
  std::string Fold(absl::string_view text) const;
  std::optional<int64_t> Find(absl::string_view text) const;

 private:
  struct Dictionary {
    std::deque<std::string> strings = {""};
    absl::flat_hash_map<absl::string_view, int64_t> codes = {{"", 0}};
  };

  int64_t Encode(const FieldColumn& column, size_t row);
  void AppendUnset();

  FieldType::Kind kind_;  // Of an element.
  bool is_cased_;
  bool is_single_ = true;
  std::vector<size_t> ends_ = {0};
  std::vector<int64_t> codes_;
  std::vector<int32_t> weights_;  // Of a weighted set.
  std::shared_ptr<Dictionary> dictionary_ = std::make_shared<Dictionary>();
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_ATTRIBUTE_VALUES_H_
