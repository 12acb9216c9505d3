// Characters as the `tokenizers` package sees them. All text here is valid UTF-8.

#ifndef RANKEX_MODEL_TOKENIZER_UNICODE_H_
#define RANKEX_MODEL_TOKENIZER_UNICODE_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "base/utf8.h"

namespace rankex::tokenizer {

// The bytes of the character that starts with this one.
inline size_t CharacterSize(char first) {
  const auto byte = static_cast<uint8_t>(first);
  return byte < 0x80 ? 1 : byte < 0xE0 ? 2 : byte < 0xF0 ? 3 : 4;
}

char32_t FirstCharacter(absl::string_view text);
// The bytes of the last character.
absl::string_view LastCharacter(absl::string_view text);

bool IsWhitespace(char32_t c);
bool IsControl(char32_t c);      // Format characters and those for private use too.
bool IsPunctuation(char32_t c);  // ASCII's symbols too.
bool IsMark(char32_t c);
bool IsNonspacingMark(char32_t c);
bool IsNumeric(char32_t c);
bool IsWordCharacter(char32_t c);

absl::string_view StripLeadingWhitespace(absl::string_view text);
absl::string_view StripTrailingWhitespace(absl::string_view text);

// Each character by itself, so a final sigma is like any other.
std::string ToLowercase(absl::string_view text);

enum class NormalForm : uint8_t { kNfd, kNfkd, kNfc, kNfkc };
std::string ToNormalForm(absl::string_view text, NormalForm form);

std::vector<absl::string_view> SplitGraphemes(absl::string_view text);

}  // namespace rankex::tokenizer

#endif  // RANKEX_MODEL_TOKENIZER_UNICODE_H_
