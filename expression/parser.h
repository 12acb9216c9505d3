#ifndef RANKEX_EXPRESSION_PARSER_H_
#define RANKEX_EXPRESSION_PARSER_H_

#include <string>

#include "absl/status/statusor.h"
#include "base/limits.h"
#include "expression/source.h"
#include "expression/syntax.h"

namespace rankex {

// Parses the expression that fills `range`. Positions refer to the range's whole source, so an
// expression inside a schema reports the schema's lines.
absl::StatusOr<Expr> ParseExpression(const SourceRange& range, const Limits& limits = {});

// The same for text that comes from no file.
absl::StatusOr<Expr> ParseExpression(std::string text, const Limits& limits = {});

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_PARSER_H_
