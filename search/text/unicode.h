// What linguistics asks about UTF-8 text.

#ifndef RANKEX_SEARCH_TEXT_UNICODE_H_
#define RANKEX_SEARCH_TEXT_UNICODE_H_

#include <cstdint>
#include <string>

#include "absl/strings/string_view.h"
#include "base/utf8.h"

namespace rankex {

enum class CharacterClass : uint8_t {
  kLetter,  // With the marks that combine with one.
  kDigit,
  kNumeral,  // Such as ² and Ⅳ.
  kSymbol,   // Such as ★, but no sign of mathematics or of a currency.
  kBlank,
  kOther,
};

CharacterClass ClassOf(char32_t character);

bool HasChinese(absl::string_view text);

std::string Lowercase(absl::string_view text);
// In Unicode's compatibility form, NFKC.
std::string Normalize(absl::string_view text);
// Decomposed, and without the marks U+0300 to U+036F.
std::string RemoveAccents(absl::string_view text);

}  // namespace rankex

#endif  // RANKEX_SEARCH_TEXT_UNICODE_H_
