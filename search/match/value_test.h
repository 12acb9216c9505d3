// Which values of an attribute a leaf of the query matches.

#ifndef RANKEX_SEARCH_MATCH_VALUE_TEST_H_
#define RANKEX_SEARCH_MATCH_VALUE_TEST_H_

#include <functional>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "search/documents/attribute_values.h"
#include "search/tree/query_tree.h"

namespace rankex {

class ValueTest {
 public:
  // All three must outlive the test.
  ValueTest(const QueryNode& leaf, const Field& field, const AttributeValues& values);

  // The weight that the query gives a value of this code; nothing if it does not match.
  std::optional<int32_t> WeightOf(int64_t code) {
    if (code < low_ || code > high_) return std::nullopt;
    return is_range_ ? 1 : Examine(code);
  }
  // The values that it names, but for strings that no document has.
  size_t named_values() const { return leaf_.keys.empty() ? low_ <= high_ : keys_.size(); }

 private:
  std::optional<int32_t> Examine(int64_t code);

  const QueryNode& leaf_;
  const AttributeValues& values_;
  int64_t low_ = AttributeValues::kUnset + 1;
  int64_t high_ = INT64_MAX;
  bool is_range_ = false;  // These two say it all.
  absl::flat_hash_map<int64_t, int32_t> keys_;
  std::function<bool(const std::string&)> fits_;
  std::vector<std::optional<bool>> verdicts_;  // Of `fits_`, by code.
};

// The square of the distance from the area's center in millionths of a degree, on a map that is
// flat around it.
double SquaredDistance(const Area& area, int64_t position);

}  // namespace rankex

#endif  // RANKEX_SEARCH_MATCH_VALUE_TEST_H_
