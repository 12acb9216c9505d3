// A grammar's lexer as a table with a column for each byte. ANTLR's own loop takes a lock for each
// character and allocates each token, which is too slow for the megabytes of an imported forest.

#ifndef RANKEX_EXPRESSION_LEXER_TABLE_H_
#define RANKEX_EXPRESSION_LEXER_TABLE_H_

#include <cstdint>
#include <memory>

#include "absl/strings/string_view.h"

namespace antlr4::atn {
class ATN;
}

namespace rankex {

// An operation is written with about this many tokens at most, as in `if(a, b, c)`.
inline constexpr size_t kTokensPerNode = 4;

// The bytes [begin, end) of a text.
struct Lexeme {
  static constexpr uint32_t kEnd = 0;  // The type of what follows the last token.

  uint32_t type = kEnd;  // As the generated lexer numbers them.
  uint32_t begin = 0;
  uint32_t end = 0;
};

// ANTLR works out each entry when it is first needed. Threads may share a table.
class LexerTable {
 public:
  // The grammar must have a token for every character, no modes, and no command but `skip`. It sees
  // each byte outside ASCII as `stand_in`.
  LexerTable(const antlr4::atn::ATN& lexer, char stand_in);
  ~LexerTable();

  // The first token from `position` on that is not skipped.
  Lexeme Next(absl::string_view text, uint32_t position) const;

 private:
  class States;
  std::unique_ptr<States> states_;
};

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_LEXER_TABLE_H_
