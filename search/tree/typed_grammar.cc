#include "search/tree/typed_grammar.h"

#include "TypedLexer.h"
#include "TypedParser.h"
#include "expression/run_grammar.h"

namespace rankex {

absl::StatusOr<ParseTree> ParseOutline(const std::string& kinds) {
  // Its length has been checked as text, where each piece is a byte at least.
  return GrammarRun<grammar::TypedLexer, grammar::TypedParser>::Parse(kinds, {.bytes = SIZE_MAX});
}

}  // namespace rankex
