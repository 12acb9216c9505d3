#include "search/tree/outline.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "search/text/unicode.h"

namespace rankex {
namespace {

constexpr std::u32string_view kQuotes = U"\"“”„‟‹›«»〝〞〟＂";
constexpr absl::string_view kBlanks = " \t\r\n";
// Brackets beyond this are noise.
constexpr int kMaxDepth = 16;

bool IsInWord(char32_t character) {
  return ClassOf(character) <= CharacterClass::kDigit || character == '\'';
}

// Of a character that is in no word.
char KindOf(char32_t character) {
  if (kQuotes.find(character) != std::u32string_view::npos) return '"';
  if (ClassOf(character) == CharacterClass::kSymbol) return 'w';
  if (ClassOf(character) == CharacterClass::kBlank || character == U'、' || character == U'。') {
    return ' ';
  }
  if (character >= U'！' && character <= U'～') character -= U'！' - '!';
  if (character == '[' || character == ']') return character == '[' ? 'L' : 'R';
  const bool has_meaning = character < 0x80 && absl::StrContains("+-.*()<>;!", char(character));
  return has_meaning ? static_cast<char>(character) : '~';
}

class Outliner {
 public:
  Outliner(absl::string_view text, const NamedIndex& default_index, Vocabulary& vocabulary)
      : rest_(text), default_index_(default_index), vocabulary_(vocabulary) {}

  TextOutline Run() {
    while (!rest_.empty()) {
      if (default_index_.matching.is_whole()) {
        TakeValue(default_index_);
      } else if (const NamedIndex* index = TakeField()) {
        TakeAfterField(*index);
      } else {
        TakePiece();
      }
    }
    Add(' ', 0);
    return std::move(outline_);
  }

 private:
  void Add(char kind, size_t size) {
    outline_.kinds += kind;
    outline_.pieces.push_back({rest_.substr(0, size)});
    rest_.remove_prefix(size);
  }

  // A sign or a field's name is never the last thing in a group.
  void Close(char kind, size_t size) {
    depth_ = std::max(depth_ - 1, 0);
    Add(' ', 0);
    Add(kind, size);
  }

  const NamedIndex* TakeField() {
    if (rest_.data() < no_field_before_) return nullptr;
    const auto in_name = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; };
    const size_t size = std::ranges::find_if_not(rest_, in_name) - rest_.begin();
    no_field_before_ = rest_.data() + size;
    if (size == 0 || !absl::StartsWith(rest_.substr(size), ":")) return nullptr;
    const NamedIndex* index = vocabulary_.Find(absl::StrCat(path_, rest_.substr(0, size)));
    if (index == nullptr || (index->fields.empty() && vocabulary_.schema().name.empty())) {
      return nullptr;
    }
    Add('f', size + 1);
    outline_.pieces.back().index = index;
    return index;
  }

  void TakeAfterField(const NamedIndex& index) {
    if (path_.empty() && absl::StartsWith(rest_, "{")) {
      path_ = index.name + ".";
      ++depth_;
      return Add('{', 1);
    }
    const bool has_numbers = !index.fields.empty() && index.fields[0]->element().is_number();
    if (index.matching.is_whole() && !has_numbers) return TakeValue(index);
    // As in Vespa, the field then holds for the first word alone.
    while (absl::StartsWith(rest_, "(")) Add('~', 1);
  }

  // Where a star, a weight and closing brackets may follow a value that ends at a blank.
  size_t SizeWithoutSuffix(absl::string_view value) const {
    for (int open = depth_; open > 0 && value.size() > 1; --open) {
      if (!absl::ConsumeSuffix(&value, ")") && !path_.empty()) absl::ConsumeSuffix(&value, "}");
    }
    const size_t mark = value.find_last_not_of("0123456789");
    if (mark != absl::string_view::npos && mark > 0 && value[mark] == '!') {
      value = value.substr(0, std::max<size_t>(value.find_last_not_of('!', mark) + 1, 1));
    }
    return value.size() - (value.size() > 1 && value.back() == '*' ? 1 : 0);
  }

  void TakeValue(const NamedIndex& index) {
    const auto add_value = [&](size_t size) {
      Add('w', size);
      outline_.pieces.back().is_whole = true;
    };
    if (const std::string& terminator = index.matching.terminator;
        index.matching.mode == Matching::Mode::kExact) {
      add_value(std::min(rest_.find(terminator), rest_.size()));
      absl::ConsumePrefix(&rest_, terminator);
      return Add(' ', 0);
    }
    rest_ = absl::StripLeadingAsciiWhitespace(rest_);
    if (rest_.empty()) return;
    if (const size_t close = rest_[0] == '"' ? rest_.find('"', 1) : rest_.npos;
        close != rest_.npos) {
      rest_.remove_prefix(1);
      add_value(close - 1);
      rest_.remove_prefix(1);
    } else {
      if (rest_.size() > 1 && rest_[0] == '*' && !absl::StrContains(kBlanks, rest_[1])) Add('*', 1);
      add_value(SizeWithoutSuffix(rest_.substr(0, rest_.find_first_of(kBlanks))));
    }
    while (!rest_.empty() && outline_.kinds.back() != ' ') TakePiece();
  }

  void TakePiece() {
    absl::string_view after = rest_;
    const char32_t first = TakeCharacter(after);
    if (IsInWord(first)) {
      for (absl::string_view ahead = after; !ahead.empty() && IsInWord(TakeCharacter(ahead));) {
        after = ahead;
      }
    }
    const absl::string_view piece = rest_.substr(0, rest_.size() - after.size());
    char kind = !IsInWord(first)                                  ? KindOf(first)
                : std::ranges::all_of(piece, absl::ascii_isdigit) ? '0'
                : piece.find_first_not_of('\'') == piece.npos     ? '~'
                                                                  : 'w';
    if (first == '}' && !path_.empty()) {
      path_.clear();
      return Close('}', 1);
    }
    if (kind == ')') return Close(kind, piece.size());
    if (kind == '(') depth_ < kMaxDepth ? void(++depth_) : void(kind = ' ');
    Add(kind, piece.size());
  }

  absl::string_view rest_;
  const NamedIndex& default_index_;
  Vocabulary& vocabulary_;
  TextOutline outline_;
  const char* no_field_before_ = nullptr;
  std::string path_;  // Within the braces of a struct: its name and a dot.
  int depth_ = 0;
};

}  // namespace

TextOutline OutlineText(absl::string_view text, const NamedIndex& default_index,
                        Vocabulary& vocabulary) {
  return Outliner(text, default_index, vocabulary).Run();
}

}  // namespace rankex
