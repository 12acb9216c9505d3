// Numbers and quoted strings, as people write them.

#ifndef RANKEX_BASE_SCALARS_H_
#define RANKEX_BASE_SCALARS_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rankex {

// Reads a whole string as a number, whatever the locale.
std::optional<double> ParseNumber(absl::string_view text);

// A string in double quotes, with escapes for quotes, control characters and invalid UTF-8.
std::string Quote(absl::string_view text);
// The inverse of Quote, for either kind of quotes.
absl::StatusOr<std::string> Unquote(absl::string_view quoted);

// Exactly two digits.
std::optional<char> ParseHexByte(absl::string_view digits);

}  // namespace rankex

#endif  // RANKEX_BASE_SCALARS_H_
