// A grammar's parser as a table, for texts of megabytes. It takes the same choices as the generated
// parser in SLL mode, but needs no object for a token, makes its tree in one array, and does not
// recurse.

#ifndef RANKEX_EXPRESSION_PARSER_TABLE_H_
#define RANKEX_EXPRESSION_PARSER_TABLE_H_

#include <cstdint>
#include <memory>
#include <variant>
#include <vector>

#include "absl/types/span.h"
#include "expression/lexer_table.h"

namespace antlr4::atn {
class ATN;
}

namespace rankex {

// A rule, and the tokens [first, end) that it matched. Valid only in its array.
struct Phrase {
  uint32_t rule = 0;  // As the generated parser numbers them.
  uint32_t first = 0;
  uint32_t end = 0;
  uint32_t to_first_part = 0;  // How far back in the array.
  uint32_t to_next = 0;        // How far ahead.

  // The first rule that this one used, and the next that its user used. Null if there is none.
  const Phrase* first_part() const { return to_first_part > 0 ? this - to_first_part : nullptr; }
  const Phrase* next() const { return to_next > 0 ? this + to_next : nullptr; }
  // The first of its parts with a rule, or null; and all of them.
  const Phrase* Find(uint32_t part_rule) const;
  std::vector<const Phrase*> FindAll(uint32_t part_rule) const;
};

struct ParseFailure {
  enum class Cause : uint8_t { kMismatch, kNesting, kStack };

  Cause cause = Cause::kMismatch;
  Phrase open;                     // The innermost rule, with the tokens that it had taken.
  uint32_t culprit = 0;            // The token that does not fit.
  std::vector<uint32_t> expected;  // The types that would; none if it was found by looking ahead.
};

// At most `depth` of these rules may be open at once.
struct NestingLimit {
  std::vector<uint32_t> rules;
  size_t depth = 0;
};

// Threads may share a table.
class ParserTable {
 public:
  // The grammar must start at its first rule, and have no predicates and no left recursion.
  explicit ParserTable(const antlr4::atn::ATN& parser);
  ~ParserTable();

  // Each phrase comes after its parts, so the whole is last. The last token must be Lexeme::kEnd.
  std::variant<std::vector<Phrase>, ParseFailure> Parse(absl::Span<const Lexeme> tokens,
                                                        const NestingLimit& limit = {}) const;

 private:
  struct Steps;
  std::unique_ptr<Steps> steps_;
};

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_PARSER_TABLE_H_
