// Sets of documents, as ascending rows.

#ifndef RANKEX_SEARCH_MATCH_ROWS_H_
#define RANKEX_SEARCH_MATCH_ROWS_H_

#include <algorithm>
#include <cstdint>
#include <deque>
#include <vector>

#include "absl/types/span.h"

namespace rankex {

using RowList = std::vector<uint32_t>;
using RowSpan = absl::Span<const uint32_t>;

// The first place from `from` on whose row is not below `row`. It takes the logarithm of the way.
inline size_t Seek(RowSpan rows, size_t from, uint32_t row) {
  size_t step = 1;
  for (; from + step <= rows.size() && rows[from + step - 1] < row; step *= 2) from += step;
  const uint32_t* const end = rows.data() + std::min(from + step - 1, rows.size());
  return std::lower_bound(rows.data() + from, end, row) - rows.data();
}

// Finds rows in any order, and fastest when they ascend.
class RowCursor {
 public:
  explicit RowCursor(RowSpan rows = {}) : rows_(rows) {}

  // To the first row that is not below this one.
  size_t MoveTo(uint32_t row) {
    if (place_ > 0 && rows_[place_ - 1] >= row) place_ = 0;
    return place_ = Seek(rows_, place_, row);
  }
  bool Find(uint32_t row) { return MoveTo(row) < rows_.size() && rows_[place_] == row; }
  size_t place() const { return place_; }

 private:
  RowSpan rows_;
  size_t place_ = 0;
};

RowList Intersect(RowSpan a, RowSpan b);
RowList Subtract(RowSpan a, RowSpan b);

class RowUnion {
 public:
  // The rows must outlive the union.
  void Add(RowSpan rows);
  void Add(RowList&& rows) { Add(RowSpan(owned_.emplace_back(std::move(rows)))); }
  RowList Take();

 private:
  std::vector<RowSpan> sets_;
  std::deque<RowList> owned_;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_MATCH_ROWS_H_
