#include "model/tokenizer/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <memory>

#include "base/scalars.h"
#include "model/tokenizer/unicode.h"

namespace rankex::tokenizer {
namespace {

using huggingface::Refuse;
using Matches = std::vector<absl::string_view>;

std::string Explain(int error) {
  PCRE2_UCHAR message[256];
  pcre2_get_error_message(error, message, sizeof message);
  return reinterpret_cast<const char*>(message);
}

// The classes that mean something else to PCRE2, spelt out.
std::string Respell(absl::string_view expression) {
  constexpr absl::string_view kWord = R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control})";
  std::string spelt;
  bool in_class = false;
  for (size_t size = 0; !expression.empty(); expression.remove_prefix(size)) {
    const absl::string_view part = expression.substr(0, expression[0] == '\\' ? 2 : 1);
    size = part.size();
    if (part == "[" || part == "]") in_class = part == "[";
    if (part == R"(\s)" || part == R"(\S)") {
      spelt += part == R"(\s)" ? R"(\p{White_Space})" : R"(\P{White_Space})";
    } else if (part == R"(\w)") {
      absl::StrAppend(&spelt, in_class ? "" : "[", kWord, in_class ? "" : "]");
    } else if (part == R"(\W)" && !in_class) {
      absl::StrAppend(&spelt, "[^", kWord, "]");
    } else {
      absl::StrAppend(&spelt, part);
    }
  }
  return spelt;
}

Matches FindAll(const pcre2_code* code, absl::string_view text) {
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> data(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  if (data == nullptr) throw std::bad_alloc();
  const size_t* bounds = pcre2_get_ovector_pointer(data.get());
  Matches matches;
  for (size_t from = 0; !text.empty() && from <= text.size();) {
    const int result = pcre2_match(code, reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(),
                                   from, PCRE2_NO_UTF_CHECK, data.get(), nullptr);
    if (result == PCRE2_ERROR_NOMATCH) break;
    if (result < 0) Refuse("a pattern of the tokenizer fails on the text: ", Explain(result));
    const absl::string_view match = text.substr(bounds[0], bounds[1] - bounds[0]);
    if (!match.empty() || matches.empty() || matches.back().end() != match.begin())
      matches.push_back(match);
    from = bounds[1];
    if (match.empty()) from += from < text.size() ? CharacterSize(text[from]) : 1;
  }
  return matches;
}

}  // namespace

Pattern Literal(std::string wanted) {
  return [wanted = std::move(wanted)](absl::string_view text) {
    Matches matches;
    for (size_t at = 0; !wanted.empty() && (at = text.find(wanted, at)) != absl::string_view::npos;
         at += wanted.size()) {
      matches.push_back(text.substr(at, wanted.size()));
    }
    return matches;
  };
}

Pattern Characters(bool (*holds)(char32_t)) {
  return [holds](absl::string_view text) {
    Matches matches;
    while (!text.empty()) {
      const absl::string_view character = text.substr(0, CharacterSize(text[0]));
      if (holds(TakeCharacter(text))) matches.push_back(character);
    }
    return matches;
  };
}

Pattern Regex(absl::string_view expression) {
  const std::string spelt = Respell(expression);
  int error = 0;
  size_t offset = 0;
  const std::shared_ptr<pcre2_code> code(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(spelt.data()), spelt.size(),
                    PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C, &error,
                    &offset, nullptr),
      pcre2_code_free);
  if (code == nullptr) Refuse("cannot use the pattern ", Quote(expression), ": ", Explain(error));
  return [code](absl::string_view text) { return FindAll(code.get(), text); };
}

Pattern ReadPattern(const Settings& part) {
  const Settings pattern = part.Object("pattern");
  return pattern.Has("Regex") ? Regex(pattern.Text("Regex")) : Literal(pattern.Text("String"));
}

std::string Replace(absl::string_view text, const Pattern& pattern, absl::string_view replacement) {
  std::string replaced;
  const char* done = text.data();
  for (const absl::string_view match : pattern(text)) {
    replaced.append(done, match.data()).append(replacement.data(), replacement.size());
    done = match.data() + match.size();
  }
  return replaced.append(done, text.data() + text.size());
}

}  // namespace rankex::tokenizer
