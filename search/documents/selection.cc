#include "search/documents/selection.h"

#include "SelectionLexer.h"
#include "SelectionParser.h"
#include "expression/run_grammar.h"

namespace rankex {

absl::StatusOr<ParseTree> ParseSelection(const std::string& text) {
  return GrammarRun<grammar::SelectionLexer, grammar::SelectionParser>::Parse(text);
}

}  // namespace rankex
