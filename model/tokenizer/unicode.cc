#include "model/tokenizer/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "base/text.h"

namespace rankex::tokenizer {
namespace {

// The package has the tables of Unicode 8 for marks, punctuation and normal forms, and models were
// trained on what those give. These ranges hold the later additions to them, and no earlier ones.
// clang-format off
constexpr std::array<char32_t, 2> kLaterAdditions[] = {
    {0x61D, 0x61D}, {0x7FD, 0x7FD}, {0x890, 0x8E2}, {0x9FD, 0x9FE},
    {0xA76, 0xA76}, {0xAFA, 0xAFF}, {0xB55, 0xB55}, {0xC04, 0xC3C},
    {0xC77, 0xC77}, {0xC84, 0xC84}, {0xD00, 0xD00}, {0xD3B, 0xD3C},
    {0xD81, 0xD81}, {0xEBA, 0xEBA}, {0xECE, 0xECE}, {0x180F, 0x1886},
    {0x1ABF, 0x1ACE}, {0x1B7D, 0x1B7E}, {0x1DF6, 0x1DFB}, {0x2E43, 0x2E5D},
    {0x32FF, 0x32FF}, {0xA7F2, 0xA7F4}, {0xA82C, 0xA82C}, {0xA8C5, 0xA8C5},
    {0xA8FF, 0xA8FF}, {0xA9BD, 0xA9BD}, {0xAB69, 0xAB69}, {0x10781, 0x107BA},
    {0x10D24, 0x10F89}, {0x11070, 0x11074}, {0x110C2, 0x110CD}, {0x111C9, 0x111C9},
    {0x111CF, 0x111CF}, {0x1123E, 0x11241}, {0x1133B, 0x1133B}, {0x11438, 0x1143F},
    {0x11442, 0x11444}, {0x11446, 0x1145E}, {0x11660, 0x1166C}, {0x116B9, 0x116B9},
    {0x1182F, 0x11B09}, {0x11C30, 0x11C3D}, {0x11C3F, 0x11CA7}, {0x11CAA, 0x11CB0},
    {0x11CB2, 0x11CB3}, {0x11CB5, 0x11FFF}, {0x12FF1, 0x13455}, {0x16E97, 0x16F4F},
    {0x16FE2, 0x16FE4}, {0x1CF00, 0x1CF46}, {0x1E000, 0x1E4EF}, {0x1E944, 0x1E95F},
    {0x1F16C, 0x1F16C}, {0x1FBF0, 0x1FBF9}
};
// clang-format on

bool IsLaterAddition(char32_t c) {
  if (c < kLaterAdditions[0][0]) return false;
  const auto* range = std::ranges::partition_point(kLaterAdditions,
                                                   [c](const auto& known) { return known[1] < c; });
  return range != std::end(kLaterAdditions) && (*range)[0] <= c;
}

utf8proc_category_t Category(char32_t c) { return utf8proc_category(static_cast<int32_t>(c)); }

bool IsAmong(utf8proc_category_t category, utf8proc_category_t first, utf8proc_category_t last) {
  return category >= first && category <= last;
}

utf8proc_category_t EarlyCategory(char32_t c) {
  // Three have changed their category since.
  if (c == 0x1734) return UTF8PROC_CATEGORY_MN;
  if (c == 0x166D || c == 0x111C9) return UTF8PROC_CATEGORY_PO;
  return IsLaterAddition(c) ? UTF8PROC_CATEGORY_CN : Category(c);
}

int CombiningClass(int32_t c) {
  return IsLaterAddition(c) ? 0 : utf8proc_get_property(c)->combining_class;
}

// By a stable sort: utf8proc's own takes quadratic time on a long run of marks.
void OrderMarks(std::vector<int32_t>& characters) {
  const auto is_starter = [](int32_t c) { return CombiningClass(c) == 0; };
  for (auto run = characters.begin(); run != characters.end();) {
    run = std::find_if_not(run, characters.end(), is_starter);
    const auto end = std::find_if(run, characters.end(), is_starter);
    if (end - run > 1) std::ranges::stable_sort(run, end, {}, CombiningClass);
    run = end;
  }
}

}  // namespace

char32_t FirstCharacter(absl::string_view text) { return TakeCharacter(text); }

absl::string_view LastCharacter(absl::string_view text) {
  size_t start = text.size() - 1;
  while (ContinuesCharacter(text[start])) --start;
  return text.substr(start);
}

bool IsWhitespace(char32_t c) {
  if (c < 0x80) return absl::ascii_isspace(c);
  return c == 0x85 || IsAmong(Category(c), UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}

bool IsControl(char32_t c) {
  return IsAmong(EarlyCategory(c), UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO);
}

bool IsPunctuation(char32_t c) {
  if (c < 0x80) return absl::ascii_ispunct(c);
  return IsAmong(EarlyCategory(c), UTF8PROC_CATEGORY_PC, UTF8PROC_CATEGORY_PO);
}

bool IsMark(char32_t c) {
  return IsAmong(EarlyCategory(c), UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_ME);
}

bool IsNonspacingMark(char32_t c) { return EarlyCategory(c) == UTF8PROC_CATEGORY_MN; }

bool IsNumeric(char32_t c) {
  return IsAmong(Category(c), UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO);
}

bool IsWordCharacter(char32_t c) {
  return IsAmong(Category(c), UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_NL) ||
         Category(c) == UTF8PROC_CATEGORY_PC || c == 0x200C || c == 0x200D;
}

absl::string_view StripLeadingWhitespace(absl::string_view text) {
  while (!text.empty() && IsWhitespace(FirstCharacter(text))) TakeCharacter(text);
  return text;
}

absl::string_view StripTrailingWhitespace(absl::string_view text) {
  while (!text.empty() && IsWhitespace(FirstCharacter(LastCharacter(text)))) {
    text.remove_suffix(LastCharacter(text).size());
  }
  return text;
}

std::string ToLowercase(absl::string_view text) {
  std::string lower;
  lower.reserve(text.size());
  while (!text.empty()) AppendLowercase(TakeCharacter(text), lower);
  return lower;
}

std::string ToNormalForm(absl::string_view text, NormalForm form) {
  if (IsAscii(text)) return std::string(text);
  const bool is_compatible = form == NormalForm::kNfkd || form == NormalForm::kNfkc;
  const auto decomposing =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | (is_compatible ? UTF8PROC_COMPAT : 0));
  std::vector<int32_t> characters;
  while (!text.empty()) {
    constexpr int kLongestDecomposition = 18;
    int32_t parts[kLongestDecomposition] = {static_cast<int32_t>(TakeCharacter(text))};
    const auto count =
        IsLaterAddition(parts[0])
            ? 1
            : utf8proc_decompose_char(parts[0], parts, kLongestDecomposition, decomposing, nullptr);
    characters.insert(characters.end(), parts, parts + count);
  }
  OrderMarks(characters);
  if (form == NormalForm::kNfc || form == NormalForm::kNfkc) {
    characters.resize(utf8proc_normalize_utf32(
        characters.data(), std::ssize(characters),
        static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_STABLE)));
  }
  std::string normal;
  for (const int32_t c : characters) AppendCharacter(c, normal);
  return normal;
}

std::vector<absl::string_view> SplitGraphemes(absl::string_view text) {
  std::vector<absl::string_view> graphemes;
  int32_t state = 0;
  for (int32_t previous = 0; !text.empty();) {
    const char* start = text.data();
    const auto c = static_cast<int32_t>(TakeCharacter(text));
    if (!graphemes.empty() && !utf8proc_grapheme_break_stateful(previous, c, &state)) {
      start = graphemes.back().data();
      graphemes.pop_back();
    }
    graphemes.emplace_back(start, text.data() - start);
    previous = c;
  }
  return graphemes;
}

}  // namespace rankex::tokenizer
