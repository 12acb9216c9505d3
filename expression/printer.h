#ifndef RANKEX_EXPRESSION_PRINTER_H_
#define RANKEX_EXPRESSION_PRINTER_H_

#include <string>

#include "expression/syntax.h"

namespace rankex {

// One line of text that parses back to the same expression. Vespa's two parsers rank operators
// differently, so parentheses are kept wherever they would disagree.
std::string Print(const Expr& expression);

}  // namespace rankex

#endif  // RANKEX_EXPRESSION_PRINTER_H_
