// Text as people are shown it.

#ifndef RANKEX_BASE_TEXT_H_
#define RANKEX_BASE_TEXT_H_

#include <string>

#include "absl/strings/string_view.h"

namespace rankex {

// In UTF-8, whether this byte is not the first of its character.
inline bool ContinuesCharacter(char c) { return (c & 0xC0) == 0x80; }

bool IsUtf8(absl::string_view text);

size_t CountCharacters(absl::string_view text);

// The text, or if it has more than `bytes`, its start and "...".
std::string Shorten(absl::string_view text, size_t bytes);

// The text with \xHH for each byte that a terminal would act on or that XML cannot hold: control
// characters other than a new line or a tab, noncharacters, and what is not UTF-8.
std::string EscapeControls(absl::string_view text);

}  // namespace rankex

#endif  // RANKEX_BASE_TEXT_H_
