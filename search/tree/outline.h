// The pieces of what a user typed, for Typed.g4:
//
//   title:"old oak" -tags:Fam*   ->   f"w w" -fw*

#ifndef RANKEX_SEARCH_TREE_OUTLINE_H_
#define RANKEX_SEARCH_TREE_OUTLINE_H_

#include <string>
#include <vector>

#include "search/tree/vocabulary.h"

namespace rankex {

struct TextOutline {
  struct Piece {
    absl::string_view text;
    const NamedIndex* index = nullptr;  // Of a field's name.
    bool is_whole = false;              // A value that is not to be split.
  };

  std::string kinds;  // A character for each piece.
  std::vector<Piece> pieces;
};

// `text` must outlive the outline.
TextOutline OutlineText(absl::string_view text, const NamedIndex& default_index,
                        Vocabulary& vocabulary);

}  // namespace rankex

#endif  // RANKEX_SEARCH_TREE_OUTLINE_H_
