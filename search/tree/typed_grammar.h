#ifndef RANKEX_SEARCH_TREE_TYPED_GRAMMAR_H_
#define RANKEX_SEARCH_TREE_TYPED_GRAMMAR_H_

#include <string>

#include "absl/status/statusor.h"
#include "expression/parse_tree.h"

namespace rankex {

// An outline (outline.h) in the rules of Typed.g4.
absl::StatusOr<ParseTree> ParseOutline(const std::string& kinds);

}  // namespace rankex

#endif  // RANKEX_SEARCH_TREE_TYPED_GRAMMAR_H_
