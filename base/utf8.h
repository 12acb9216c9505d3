// The characters of UTF-8 text.

#ifndef RANKEX_BASE_UTF8_H_
#define RANKEX_BASE_UTF8_H_

#include <string>

#include "absl/strings/string_view.h"

namespace rankex {

bool IsAscii(absl::string_view text);

// Takes the first character off `text`. A byte that is not UTF-8 is U+FFFD.
char32_t TakeCharacter(absl::string_view& text);

void AppendCharacter(char32_t character, std::string& text);
// The character by itself, so a final sigma is like any other.
void AppendLowercase(char32_t character, std::string& text);

}  // namespace rankex

#endif  // RANKEX_BASE_UTF8_H_
