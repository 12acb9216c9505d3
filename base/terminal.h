// Tables and names, as a terminal is shown them.

#ifndef RANKEX_BASE_TERMINAL_H_
#define RANKEX_BASE_TERMINAL_H_

#include <string>
#include <vector>

#include "absl/strings/string_view.h"

namespace rankex {

// Rows as aligned columns. A column whose letter in `alignment` is 'r' is aligned to the right.
std::string FormatTable(const std::vector<std::vector<std::string>>& rows,
                        absl::string_view alignment, absl::string_view indent = "");

// The text itself, or in quotes with escapes if it holds anything that a terminal would act on.
std::string Printable(absl::string_view text);

}  // namespace rankex

#endif  // RANKEX_BASE_TERMINAL_H_
