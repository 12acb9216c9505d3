#include "search/match/rows.h"

#include <bit>
#include <iterator>

namespace rankex {

RowList Intersect(RowSpan a, RowSpan b) {
  if (a.size() > b.size()) std::swap(a, b);
  RowList both;
  RowCursor cursor(b);
  std::ranges::copy_if(a, std::back_inserter(both), [&](uint32_t row) { return cursor.Find(row); });
  return both;
}

RowList Subtract(RowSpan a, RowSpan b) {
  RowList rest;
  std::ranges::set_difference(a, b, std::back_inserter(rest));
  return rest;
}

void RowUnion::Add(RowSpan rows) {
  if (!rows.empty()) sets_.push_back(rows);
}

RowList RowUnion::Take() {
  if (sets_.size() == 1) return {sets_[0].begin(), sets_[0].end()};
  size_t total = 0;
  size_t end = 0;
  for (const RowSpan rows : sets_) {
    total += rows.size();
    end = std::max<size_t>(end, rows.back() + size_t{1});
  }
  RowList all;
  // Sorting costs about as much for a row as a bitmap does for a thousand bits.
  if (total < end / 1024) {
    for (const RowSpan rows : sets_) all.insert(all.end(), rows.begin(), rows.end());
    std::ranges::sort(all);
    all.erase(std::unique(all.begin(), all.end()), all.end());
    return all;
  }
  std::vector<uint64_t> words((end + 63) / 64);
  for (const RowSpan rows : sets_) {
    // Two halves by turns, or else each row of a common term waits for the store of the last.
    const size_t half = rows.size() / 2;
    const auto mark = [&](uint32_t row) { words[row / 64] |= uint64_t{1} << row % 64; };
    for (size_t i = 0; i < half; ++i) {
      mark(rows[i]);
      mark(rows[half + i]);
    }
    mark(rows.back());
  }
  all.resize(std::min(total, end));
  uint32_t* next = all.data();
  for (size_t word = 0; word < words.size(); ++word) {
    for (uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
      *next++ = word * 64 + std::countr_zero(bits);
    }
  }
  all.resize(next - all.data());
  return all;
}

}  // namespace rankex
