// Reads a text in Vespa's document selection language.

#ifndef RANKEX_SEARCH_DOCUMENTS_SELECTION_H_
#define RANKEX_SEARCH_DOCUMENTS_SELECTION_H_

#include <string>

#include "absl/status/statusor.h"
#include "expression/parse_tree.h"

namespace rankex {

// In the rules of Selection.g4.
absl::StatusOr<ParseTree> ParseSelection(const std::string& text);

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_SELECTION_H_
