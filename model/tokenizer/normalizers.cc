// What a text is changed into before it is split.

#include <algorithm>
#include <cstring>

#include "absl/strings/escaping.h"
#include "base/text.h"
#include "model/tokenizer/pattern.h"
#include "model/tokenizer/stages.h"
#include "model/tokenizer/unicode.h"

namespace rankex::tokenizer {
namespace {

std::string Without(absl::string_view text, bool (*drops)(char32_t)) {
  std::string kept;
  while (!text.empty()) {
    if (const char32_t c = TakeCharacter(text); !drops(c)) AppendCharacter(c, kept);
  }
  return kept;
}

// BERT's own list, which is not quite Unicode's.
bool IsChinese(char32_t c) {
  constexpr char32_t kRanges[][2] = {{0x3400, 0x4DBF},   {0x4E00, 0x9FFF},   {0xF900, 0xFAFF},
                                     {0x20000, 0x2A6DF}, {0x2A700, 0x2B81F}, {0x2B920, 0x2CEAF},
                                     {0x2F800, 0x2FA1F}};
  return std::ranges::any_of(kRanges, [c](auto* range) { return c >= range[0] && c <= range[1]; });
}

Normalizer Bert(const Settings& part) {
  const bool cleans = part.Flag("clean_text", true);
  const bool spaces_chinese = part.Flag("handle_chinese_chars", true);
  const bool lowers = part.Flag("lowercase", true);
  const bool strips = part.Flag("strip_accents", lowers);
  return [=](absl::string_view text) {
    std::string normal;
    while (!text.empty()) {
      const char32_t c = TakeCharacter(text);
      if (cleans && (c == 0xFFFD || (IsControl(c) && c != '\t' && c != '\n' && c != '\r')))
        continue;
      const bool stands_alone = spaces_chinese && IsChinese(c);
      if (stands_alone) normal += ' ';
      AppendCharacter(cleans && IsWhitespace(c) ? ' ' : c, normal);
      if (stands_alone) normal += ' ';
    }
    if (strips) normal = Without(ToNormalForm(normal, NormalForm::kNfd), IsNonspacingMark);
    return lowers ? ToLowercase(normal) : normal;
  };
}

// SentencePiece's rules: the size of a double-array trie, the trie, and the replacements that its
// leaves point to, each ended by a zero byte.
class CharacterMap {
 public:
  explicit CharacterMap(const Settings& part) {
    std::string bytes;
    uint32_t size = 0;
    const bool is_base64 = absl::Base64Unescape(part.Text("precompiled_charsmap", ""), &bytes);
    if (is_base64 && bytes.empty()) return;
    if (bytes.size() >= sizeof size) std::memcpy(&size, bytes.data(), sizeof size);
    if (size < sizeof size || size > bytes.size() - sizeof size) Damaged();
    units_.resize(size / sizeof size);
    std::memcpy(units_.data(), bytes.data() + sizeof size, units_.size() * sizeof size);
    replacements_ = bytes.substr(sizeof size + size);
    if (!IsUtf8(replacements_)) Damaged();
  }

  // The package tries a short grapheme whole, and else each of its characters.
  std::string operator()(absl::string_view text) const {
    constexpr size_t kLongestGrapheme = 5;
    std::string normal;
    for (absl::string_view grapheme : SplitGraphemes(text)) {
      if (grapheme.size() <= kLongestGrapheme && Append(grapheme, normal)) continue;
      for (size_t size = 0; !grapheme.empty(); grapheme.remove_prefix(size)) {
        size = CharacterSize(grapheme[0]);
        if (!Append(grapheme.substr(0, size), normal)) normal.append(grapheme.data(), size);
      }
    }
    return normal;
  }

 private:
  [[noreturn]] static void Damaged() { Refuse("the normalizer's precompiled_charsmap is damaged"); }
  static size_t Offset(uint32_t unit) { return size_t{unit >> 10} << ((unit >> 9 & 1) * 8); }
  uint32_t Unit(size_t node) const {
    if (node >= units_.size()) Damaged();
    return units_[node];
  }

  // Appends the replacement of the shortest start of `key` that has one, if any does.
  bool Append(absl::string_view key, std::string& text) const {
    constexpr uint32_t kIsValue = 1U << 31;
    constexpr uint32_t kHasLeaf = 1U << 8;
    if (units_.empty()) return false;
    size_t node = Offset(units_[0]);
    for (const uint8_t byte : key) {
      const uint32_t unit = Unit(node ^= byte);
      if (byte == 0 || (unit & (kIsValue | 0xFF)) != byte) break;
      node ^= Offset(unit);
      if ((unit & kHasLeaf) == 0) continue;
      const size_t start = Unit(node) & ~kIsValue;
      if (start >= replacements_.size() || ContinuesCharacter(replacements_[start])) Damaged();
      text += &replacements_[start];
      return true;
    }
    return false;
  }

  std::vector<uint32_t> units_;
  std::string replacements_;
};

std::string CleanForTranslation(absl::string_view text) {
  constexpr std::u32string_view kBlanks =
      U"\t\n\f\r\u1680\u200B\u200C\u200D\u200E\u200F\u2028\u2029\u2581\uFEFF\uFFFD";
  std::string clean;
  while (!text.empty()) {
    const char32_t c = TakeCharacter(text);
    if (kBlanks.find(c) != std::u32string_view::npos) {
      clean += ' ';
    } else if (c == 0 || (c >= ' ' && c != 0x7F && c != 0x8F && c != 0x9F)) {
      AppendCharacter(c, clean);
    }
  }
  return clean;
}

Normalizer Strip(const Settings& part) {
  return [left = part.Flag("strip_left", true),
          right = part.Flag("strip_right", true)](absl::string_view text) {
    if (left) text = StripLeadingWhitespace(text);
    return std::string(right ? StripTrailingWhitespace(text) : text);
  };
}

Normalizer Replacing(const Settings& part) {
  return [pattern = ReadPattern(part), content = part.Text("content")](absl::string_view text) {
    return Replace(text, pattern, content);
  };
}

Normalizer Prepend(const Settings& part) {
  return [start = part.Text("prepend")](absl::string_view text) {
    return text.empty() ? "" : absl::StrCat(start, text);
  };
}

template <NormalForm kForm>
Normalizer InForm(const Settings&) {
  return [](absl::string_view text) { return ToNormalForm(text, kForm); };
}

constexpr std::pair<absl::string_view, Normalizer (*)(const Settings&)> kNormalizers[] = {
    {"BertNormalizer", Bert},
    {"Lowercase", [](const Settings&) -> Normalizer { return ToLowercase; }},
    {"NFC", InForm<NormalForm::kNfc>},
    {"NFD", InForm<NormalForm::kNfd>},
    {"NFKC", InForm<NormalForm::kNfkc>},
    {"NFKD", InForm<NormalForm::kNfkd>},
    {"Nmt", [](const Settings&) -> Normalizer { return CleanForTranslation; }},
    {"Precompiled", [](const Settings& part) -> Normalizer { return CharacterMap(part); }},
    {"Prepend", Prepend},
    {"Replace", Replacing},
    {"Strip", Strip},
    {"StripAccents",
     [](const Settings&) -> Normalizer {
       return [](absl::string_view text) { return Without(text, IsMark); };
     }},
};

}  // namespace

Normalizer ReadNormalizer(const Settings& part) {
  for (const auto& [type, read] : kNormalizers) {
    if (part.Text("type") == type) return read(part);
  }
  part.Unsupported("type");
}

}  // namespace rankex::tokenizer
