// How text becomes terms, for documents and queries alike.

#ifndef RANKEX_SEARCH_TEXT_TOKENS_H_
#define RANKEX_SEARCH_TEXT_TOKENS_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "search/schema/matching.h"

namespace rankex {

using TokenVisitor = absl::FunctionRef<void(absl::string_view)>;

// Runs of letters, marks and numbers, and each symbol by itself.
void ForEachToken(absl::string_view text, TokenVisitor visit);
// Each `size` neighbouring characters of such a run, or all of a shorter one.
void ForEachGram(absl::string_view text, size_t size, TokenVisitor visit);

// A token, a gram or a whole value as the field's index holds it, but for stemming.
std::string Fold(absl::string_view token, const Matching& matching);

}  // namespace rankex

#endif  // RANKEX_SEARCH_TEXT_TOKENS_H_
