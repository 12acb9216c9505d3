#include "search/text/unicode.h"

#include <utf8proc.h>

#include <cstdlib>
#include <memory>

#include "absl/strings/ascii.h"

namespace rankex {
namespace {

const utf8proc_uint8_t* Bytes(absl::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

// Text that is not UTF-8 stays as it is.
std::string Map(absl::string_view text, int options) {
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(Bytes(text), text.size(), &mapped, static_cast<utf8proc_option_t>(options));
  if (size < 0) return std::string(text);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&free)> owner(mapped, free);
  return {mapped, mapped + size};
}

bool HasCase(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(character));
  return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LT;
}

bool WordHasCase(absl::string_view rest) {
  while (!rest.empty()) {
    const char32_t character = TakeCharacter(rest);
    if (HasCase(character)) return true;
    if (ClassOf(character) > CharacterClass::kNumeral) break;
  }
  return false;
}

}  // namespace

CharacterClass ClassOf(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(static_cast<int32_t>(character));
  if (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_MC) {
    return CharacterClass::kLetter;
  }
  switch (category) {
    case UTF8PROC_CATEGORY_ND:
      return CharacterClass::kDigit;
    case UTF8PROC_CATEGORY_NL:
    case UTF8PROC_CATEGORY_NO:
      return CharacterClass::kNumeral;
    case UTF8PROC_CATEGORY_SO:
      return CharacterClass::kSymbol;
    case UTF8PROC_CATEGORY_ZS:
    case UTF8PROC_CATEGORY_ZL:
    case UTF8PROC_CATEGORY_ZP:
      return CharacterClass::kBlank;
    default:
      return character >= '\t' && character <= '\r' ? CharacterClass::kBlank
                                                    : CharacterClass::kOther;
  }
}

bool HasChinese(absl::string_view text) {
  while (!text.empty()) {
    const char32_t character = TakeCharacter(text);
    if (character >= U'\u4E00' && character <= U'\u9FFF') return true;
  }
  return false;
}

std::string Lowercase(absl::string_view text) {
  if (IsAscii(text)) return absl::AsciiStrToLower(text);
  std::string lower;
  for (bool follows_case = false; !text.empty();) {
    const char32_t character = TakeCharacter(text);
    const bool is_final_sigma = character == U'Σ' && follows_case && !WordHasCase(text);
    AppendLowercase(is_final_sigma ? U'ς' : character, lower);
    follows_case =
        HasCase(character) || (follows_case && ClassOf(character) <= CharacterClass::kNumeral);
  }
  return lower;
}

std::string Normalize(absl::string_view text) {
  return IsAscii(text) ? std::string(text) : Map(text, UTF8PROC_COMPOSE | UTF8PROC_COMPAT);
}

std::string RemoveAccents(absl::string_view text) {
  if (IsAscii(text)) return std::string(text);
  const std::string decomposed = Map(text, UTF8PROC_DECOMPOSE);
  std::string bare;
  for (text = decomposed; !text.empty();) {
    const char32_t character = TakeCharacter(text);
    if (character < U'\u0300' || character > U'\u036F') AppendCharacter(character, bare);
  }
  return bare;
}

}  // namespace rankex
