#include "base/text.h"

#include <utf8proc.h>

#include <algorithm>

#include "absl/strings/str_format.h"

namespace rankex {

bool IsUtf8(absl::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  return utf8proc_decompose(bytes, std::ssize(text), nullptr, 0, UTF8PROC_STABLE) >= 0;
}

size_t CountCharacters(absl::string_view text) {
  return text.size() - std::count_if(text.begin(), text.end(), ContinuesCharacter);
}

std::string Shorten(absl::string_view text, size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && ContinuesCharacter(text[bytes])) --bytes;
  return std::string(text.substr(0, bytes)) + "...";
}

std::string EscapeControls(absl::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    const bool is_plain =
        length > 0 && code != 0xFFFE && code != 0xFFFF &&
        (code == '\n' || code == '\t' || utf8proc_category(code) != UTF8PROC_CATEGORY_CC);
    if (is_plain) {
      escaped.append(text.data(), length);
    } else {
      absl::StrAppendFormat(&escaped, "\\x%02x", static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(is_plain ? length : 1);
  }
  return escaped;
}

}  // namespace rankex
