// The tree of what a user typed: the key `query`, or the text of userInput() or text().

#ifndef RANKEX_SEARCH_TREE_TYPED_TEXT_H_
#define RANKEX_SEARCH_TREE_TYPED_TEXT_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "search/tree/vocabulary.h"

namespace rankex {

// How text is read: Vespa's query type.
struct Grammar {
  // kWeb has OR and no brackets. kLinguistics stems whatever the field says.
  enum class Syntax : uint8_t { kSimple, kWeb, kNone, kLinguistics };

  // Such as "weakAnd" or "web".
  static absl::StatusOr<Grammar> Named(absl::string_view name);
  // Sets the `composite`, the `syntax` or the `tokenization`.
  absl::Status Set(absl::string_view part, absl::string_view value);

  QueryNode::Op composite = QueryNode::Op::kWeakAnd;
  Syntax syntax = Syntax::kSimple;
};

absl::StatusOr<QueryNode> ReadTypedText(const std::string& text, const Grammar& grammar,
                                        const NamedIndex& default_index, const WordStyle& style,
                                        Vocabulary& vocabulary);

// Narrows `root` by the text of the key `filter` or `recall`: +a must match, -a must not, and any
// other term only counts in ranking. The terms of `recall` do not count, and must have a sign.
absl::StatusOr<QueryNode> ApplyFilter(QueryNode root, const std::string& filter, bool is_recall,
                                      const NamedIndex& default_index, Vocabulary& vocabulary);

}  // namespace rankex

#endif  // RANKEX_SEARCH_TREE_TYPED_TEXT_H_
