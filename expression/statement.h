// A schema as a tree of statements, before any of them has a meaning.

#ifndef RANKEX_EXPRESSION_STATEMENT_H_
#define RANKEX_EXPRESSION_STATEMENT_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/limits.h"
#include "expression/source.h"

namespace rankex {

// `head`, `head: value` or `head { children }`. The braces of an expression, an indexing script or
// a feature list hold a value. The texts are those of the ranges, with blanks for comments.
struct Statement {
  std::string head;
  SourceRange head_range;
  std::string value;
  SourceRange value_range;
  std::vector<Statement> children;

  // The head's first word, and what follows it.
  absl::string_view keyword() const;
  absl::string_view subject() const;
  // The head's words. Blanks and commas separate them.
  std::vector<std::string> Words() const;
  // The names after `inherits`.
  std::vector<std::string> Parents() const;
  // The last child with this keyword, or null.
  const Statement* Find(absl::string_view keyword) const;
};

absl::StatusOr<std::vector<Statement>> ParseStatements(const SourceRange& file,
                                                       const Limits& limits = {});

// Fails if `word` is near one of the `known` ones. Other words are skipped, so a misspelling would
// go unnoticed.
absl::Status RefuseMisspelling(absl::string_view word, const SourceRange& at,
                               const std::vector<std::string>& known);

// Without blanks, and then quotes, around it.
std::string StripQuotes(absl::string_view text);

// The pieces between those `separators` that stand outside brackets and quotes, without blanks
// around them. Empty pieces are left out, and "||" does not separate.
std::vector<absl::string_view> SplitOutsideBrackets(absl::string_view text,
                                                    absl::string_view separators);

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_STATEMENT_H_
