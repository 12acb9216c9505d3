#include "search/text/tokens.h"

#include <cstdint>

#include "search/text/unicode.h"

namespace rankex {
namespace {

bool IsAsciiLetterOrDigit(char c) {
  return static_cast<uint8_t>((c | 0x20) - 'a') < 26 || static_cast<uint8_t>(c - '0') < 10;
}

void ForEachRun(absl::string_view text, CharacterClass last_in_run, TokenVisitor visit) {
  const char* begin = text.data();
  const auto end_run = [&](const char* end) {
    if (end > begin) visit({begin, static_cast<size_t>(end - begin)});
    begin = text.data();
  };
  while (!text.empty()) {
    const char* const here = text.data();
    if ((*here & 0x80) == 0) {
      text.remove_prefix(1);
      if (!IsAsciiLetterOrDigit(*here)) end_run(here);
    } else if (const CharacterClass kind = ClassOf(TakeCharacter(text)); kind > last_in_run) {
      end_run(here);
      if (kind == CharacterClass::kSymbol) visit({here, static_cast<size_t>(text.data() - here)});
    }
  }
  end_run(text.data());
}

}  // namespace

void ForEachToken(absl::string_view text, TokenVisitor visit) {
  ForEachRun(text, CharacterClass::kNumeral, visit);
}

void ForEachGram(absl::string_view text, size_t size, TokenVisitor visit) {
  ForEachRun(text, CharacterClass::kDigit, [&](absl::string_view run) {
    absl::string_view after = run;
    for (size_t i = 0; i < size && !after.empty(); ++i) TakeCharacter(after);
    for (;; TakeCharacter(run), TakeCharacter(after)) {
      visit(run.substr(0, run.size() - after.size()));
      if (after.empty()) return;
    }
  });
}

std::string Fold(absl::string_view token, const Matching& matching) {
  const bool is_text = matching.mode == Matching::Mode::kText;
  std::string term = is_text ? Normalize(token) : std::string(token);
  if (!matching.is_cased) term = Lowercase(term);
  return is_text && matching.removes_accents ? RemoveAccents(term) : term;
}

}  // namespace rankex
