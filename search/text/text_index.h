// Where each term stands in one field of all the documents.

#ifndef RANKEX_SEARCH_TEXT_TEXT_INDEX_H_
#define RANKEX_SEARCH_TEXT_TEXT_INDEX_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "base/buffer.h"

namespace rankex {

// Sums over the documents that have a field, if only as an empty string or array.
struct FieldTotals {
  uint64_t documents = 0;
  uint64_t elements = 0;
  uint64_t length = 0;

  double average_length() const { return Ratio(length, documents); }
  double average_element_length() const { return Ratio(length, elements); }

 private:
  static double Ratio(uint64_t sum, uint64_t count) {
    return count == 0 ? 0 : static_cast<double>(sum) / static_cast<double>(count);
  }
};

// Immutable; a TextIndexer makes it.
class TextIndex {
 public:
  // The documents that hold one term.
  struct Postings {
    absl::Span<const uint32_t> rows;  // Ascending.
    // Posting i has the places from ends[i] up to ends[i + 1], counted modulo 2^32.
    const uint32_t* ends = nullptr;
    const uint32_t* places = nullptr;

    uint32_t count(size_t posting) const { return ends[posting + 1] - ends[posting]; }
    // Ascending, and counted through all the elements of the document.
    absl::Span<const uint32_t> Places(size_t posting) const {
      return {places + (ends[posting] - ends[0]), count(posting)};
    }
  };
  // A string of an array, or a key of a weighted set.
  struct Element {
    uint32_t end = 0;  // The place after its last.
    int32_t weight = 1;
  };

  Postings Find(absl::string_view term) const;
  // With the number of documents that hold it, in no order.
  void ForEachTerm(absl::FunctionRef<void(absl::string_view, size_t)> visit) const;

  uint32_t length(size_t row) const { return lengths_[row]; }
  // None if the field is a single string.
  absl::Span<const Element> elements(size_t row) const {
    if (element_ends_.empty()) return {};
    return {elements_.data() + element_ends_[row], element_ends_[row + 1] - element_ends_[row]};
  }
  const FieldTotals& totals() const { return totals_; }
  // Whether some text is in a script that does not part its words.
  bool has_chinese() const { return has_chinese_; }

 private:
  friend class TextIndexer;

  struct Start {
    size_t posting = 0;
    size_t place = 0;
  };

  absl::flat_hash_map<std::string, uint32_t> terms_;
  std::vector<Start> starts_;  // By the term's number, and one more.
  Buffer rows_;
  Buffer ends_;
  Buffer places_;
  std::vector<uint32_t> lengths_;
  std::vector<size_t> element_ends_;
  std::vector<Element> elements_;
  FieldTotals totals_;
  bool has_chinese_ = false;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_TEXT_TEXT_INDEX_H_
