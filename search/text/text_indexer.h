// Builds a TextIndex a document at a time:
//
//   indexer.AddElement("The first paragraph");
//   indexer.EndDocument(true);
//   TextIndex index = std::move(indexer).Finish(rows);

#ifndef RANKEX_SEARCH_TEXT_TEXT_INDEXER_H_
#define RANKEX_SEARCH_TEXT_TEXT_INDEXER_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "base/word_cache.h"
#include "search/schema/matching.h"
#include "search/text/stemmer.h"
#include "search/text/text_index.h"

namespace rankex {

// It notes each document's terms in order, and sorts them all by term at the end.
class TextIndexer {
 public:
  // `stemming` is as for MakeStemmer().
  TextIndexer(Matching matching, bool has_elements, std::string stemming);

  // Call it before the first document, and whenever the language may change.
  absl::Status SetLanguage(absl::string_view language);
  void AddElement(absl::string_view text, int32_t weight = 1);
  void EndDocument(bool has_field);

  // The documents at these rows, or else all.
  TextIndex Finish(std::optional<absl::Span<const uint32_t>> rows) &&;

 private:
  // Marks a term that stands in the same place as the one before it.
  static constexpr uint32_t kSamePlace = uint32_t{1} << 31;
  static constexpr uint32_t kNoTerm = kSamePlace - 1;

  struct Language {
    Stemmer stemmer;
    WordCache terms;  // By token, which spares folding and stemming it again.
  };
  struct Document {
    size_t first_term = 0;
    size_t first_element = 0;
    bool has_field = false;
  };

  uint32_t Number(const std::string& term);
  uint32_t TermOf(absl::string_view token);
  void AddToken(absl::string_view token);
  void DropRepeats(size_t first);
  size_t term_count() const { return terms_.size() / sizeof(uint32_t); }
  absl::Span<const uint32_t> TermsOf(size_t document) const;
  void Invert(absl::Span<const uint32_t> rows);

  Matching matching_;
  bool has_elements_;
  std::string stemming_;
  std::map<std::string, Language, std::less<>> languages_;
  Language* language_ = nullptr;

  TextIndex index_;
  Buffer terms_;
  std::vector<TextIndex::Element> elements_;
  std::vector<Document> documents_ = {{}};  // The last is in hand.
  uint32_t length_ = 0;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_TEXT_TEXT_INDEXER_H_
