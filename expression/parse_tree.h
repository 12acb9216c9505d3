// What a grammar makes of a short text, without ANTLR's headers.

#ifndef RANKEX_EXPRESSION_PARSE_TREE_H_
#define RANKEX_EXPRESSION_PARSE_TREE_H_

#include <cstdint>
#include <string>
#include <vector>

namespace rankex {

// A rule that matched only one other is left out.
struct ParseTree {
  std::string
      rule;  // For a token: its name, such as WORD, or "" if it is a literal of the grammar.
  std::string text;  // As it was written.
  std::vector<ParseTree> children;
  uint32_t begin = 0;  // Of `text` in the whole.

  const ParseTree& operator[](size_t child) const { return children[child]; }
};

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_PARSE_TREE_H_
