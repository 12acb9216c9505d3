// Terms, and the documents that hold them: what bm25 is computed from.

#ifndef RANKEX_SEARCH_TEXT_TEXT_INDEX_H_
#define RANKEX_SEARCH_TEXT_TEXT_INDEX_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/word_cache.h"

namespace rankex {

std::string Lowercase(absl::string_view text);

// Splits text into lower-case runs of letters and digits, in Unicode's compatibility form. One
// serves one thread at a time.
class Tokenizer {
 public:
  // `stemming` is a Snowball language such as "english", or empty for none.
  static absl::StatusOr<Tokenizer> Make(const std::string& stemming);

  void ForEachTerm(absl::string_view text, absl::FunctionRef<void(absl::string_view)> visit);

 private:
  std::function<void(std::string&)> stem_;
  std::string folded_;
  std::string term_;
};

// One field of all the documents.
class TextIndex {
 public:
  struct Posting {
    uint32_t row;
    uint32_t count;
  };

  explicit TextIndex(std::string stemming) : stemming_(std::move(stemming)) {}

  // Adds a row. The tokenizer must be one for stemming().
  void Append(absl::string_view text, Tokenizer& tokenizer);
  // Call this after the last Append(), and before anything below.
  void Flush();
  // Keeps only these rows, in this order.
  void Select(absl::Span<const uint32_t> rows);

  const std::string& stemming() const { return stemming_; }
  // Sorted by row.
  absl::Span<const Posting> Find(absl::string_view term) const;
  uint32_t length(size_t row) const { return lengths_[row]; }
  // Over the documents that have the field.
  double average_length() const;

 private:
  void AddLength(uint32_t length);

  std::string stemming_;
  absl::flat_hash_map<std::string, uint32_t> terms_;
  WordCache known_terms_;
  std::vector<std::vector<Posting>> postings_;  // By the term's number.
  // The terms of the latest rows. Sorting many at once spares a cache miss for each posting.
  std::vector<uint32_t> pending_;
  uint32_t first_pending_row_ = 0;
  std::vector<uint32_t> lengths_;
  uint64_t total_length_ = 0;
  size_t rows_with_terms_ = 0;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_TEXT_TEXT_INDEX_H_
