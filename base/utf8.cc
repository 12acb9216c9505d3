#include "base/utf8.h"

#include <utf8proc.h>

#include <algorithm>

namespace rankex {

// Without branches, so that it becomes vector code.
bool IsAscii(absl::string_view text) {
  char bits = 0;
  for (const char c : text) bits |= c;
  return (bits & 0x80) == 0;
}

char32_t TakeCharacter(absl::string_view& text) {
  int32_t character = 0;
  const auto size =
      utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &character);
  text.remove_prefix(std::max<utf8proc_ssize_t>(size, 1));
  return size > 0 ? character : 0xFFFD;
}

void AppendCharacter(char32_t character, std::string& text) {
  if (character < 0x80) return text.push_back(static_cast<char>(character));
  uint8_t bytes[4];
  text.append(bytes, bytes + utf8proc_encode_char(static_cast<int32_t>(character), bytes));
}

void AppendLowercase(char32_t character, std::string& text) {
  AppendCharacter(utf8proc_tolower(static_cast<int32_t>(character)), text);
  if (character == U'İ') text += "\u0307";  // It keeps its dot.
}

}  // namespace rankex
