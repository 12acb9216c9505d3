// Numbers as a spreadsheet writes them, such as 1.234,5 or 1,234.5.

#ifndef RANKEX_SEARCH_DOCUMENTS_WRITTEN_NUMBER_H_
#define RANKEX_SEARCH_DOCUMENTS_WRITTEN_NUMBER_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rankex {

// The decimal mark that a number shows its writer to use: '.', ',' or, if it does not tell, 0.
char DecimalMarkOf(absl::string_view number);

// Without the marks that group its digits, and with a decimal point. `mark` is the file's decimal
// mark, or 0 if that is not known. What is no such number stays as it is.
absl::StatusOr<std::string> PlainNumber(absl::string_view number, char mark);

}  // namespace rankex

#endif  // RANKEX_SEARCH_DOCUMENTS_WRITTEN_NUMBER_H_
