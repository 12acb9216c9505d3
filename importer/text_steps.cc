#include "importer/text_steps.h"

#include <re2/re2.h>
#include <utf8proc.h>

#include <algorithm>
#include <map>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/text.h"

namespace rankex {
namespace {

using Texts = std::vector<std::string>;
using Result = absl::StatusOr<std::string>;

// Compiled once for each thread, as a feed gives a model one text at a time.
const RE2& PatternOf(const TextStep& step) {
  constexpr size_t kMostKept = 64;
  thread_local std::map<std::string, RE2> patterns;
  if (patterns.size() > kMostKept) patterns.clear();
  return patterns.try_emplace(step.texts[0], step.texts[0], RE2::Quiet).first->second;
}

// As ICU does it without a locale: a sigma that ends a word is the final one.
Result LowerUnicode(const std::string& text, const TextStep&) {
  if (!IsUtf8(text)) return Invalid(Quote(Shorten(text, 40)), " is not UTF-8");
  static const RE2* const cased_after =
      new RE2(R"([\pM\p{Lm}\p{Cf}\p{Sk}'.:\x{2019}]*[\p{Lu}\p{Ll}\p{Lt}])");
  static const RE2* const ignorable = new RE2(R"([\pM\p{Lm}\p{Cf}\p{Sk}'.:\x{2019}])");
  std::string lower;
  bool follows_cased = false;
  for (re2::StringPiece rest = text; !rest.empty();) {
    int32_t c = 0;
    const auto size =
        utf8proc_iterate(reinterpret_cast<const uint8_t*>(rest.data()), std::ssize(rest), &c);
    const re2::StringPiece character = rest.substr(0, size);
    rest.remove_prefix(size);
    const bool is_final = c == U'\u03A3' && follows_cased &&
                          !cased_after->Match(rest, 0, rest.size(), RE2::ANCHOR_START, nullptr, 0);
    uint8_t bytes[4];
    lower.append(bytes,
                 bytes + utf8proc_encode_char(is_final ? U'\u03C2' : utf8proc_tolower(c), bytes));
    if (c == U'\u0130') lower += "\u0307";
    if (RE2::FullMatch(character, *ignorable)) continue;
    follows_cased = utf8proc_category(c) >= UTF8PROC_CATEGORY_LU &&
                    utf8proc_category(c) <= UTF8PROC_CATEGORY_LT;
  }
  return lower;
}

// The number says whether to replace every match.
Result Replace(const std::string& text, const TextStep& step) {
  std::string replaced = text;
  if (step.numbers[0] != 0) {
    RE2::GlobalReplace(&replaced, PatternOf(step), step.texts[1]);
  } else {
    RE2::Replace(&replaced, PatternOf(step), step.texts[1]);
  }
  return replaced;
}

// Where each byte or each character starts, and where the last ends.
std::vector<size_t> Bounds(const std::string& text, bool of_characters) {
  std::vector<size_t> bounds;
  for (size_t i = 0; i <= text.size(); ++i) {
    if (!of_characters || !ContinuesCharacter(text[i])) bounds.push_back(i);
  }
  return bounds;
}

// The numbers are whether they count characters, the start and the length.
Result Substring(const std::string& text, const TextStep& step) {
  const std::vector<size_t> bounds = Bounds(text, step.numbers[0] != 0);
  const int64_t size = std::ssize(bounds) - 1;
  const int64_t start = step.numbers[1] + (step.numbers[1] < 0 ? size : 0);
  if (start < 0 || start > size)
    return Invalid(Quote(Shorten(text, 40)), " has no position ", step.numbers[1]);
  const int64_t length =
      step.numbers[2] < 0 ? size - start : std::min(step.numbers[2], size - start);
  return text.substr(bounds[start], bounds[start + length] - bounds[start]);
}

// At a separator, or else at runs of blanks; at most as often as a positive number says.
Texts Split(const Texts& whole, const TextStep& step) {
  constexpr absl::string_view kBlanks = " \t\n\v\f\r";
  const std::string& separator = step.texts[0];
  Texts pieces;
  for (absl::string_view rest = whole[0];;) {
    if (separator.empty()) rest = absl::StripLeadingAsciiWhitespace(rest);
    const bool is_last = step.numbers[0] > 0 && std::ssize(pieces) == step.numbers[0];
    if (separator.empty() && rest.empty() && !is_last) return pieces;
    const size_t end = is_last             ? absl::string_view::npos
                       : separator.empty() ? rest.find_first_of(kBlanks)
                                           : rest.find(separator);
    pieces.emplace_back(rest.substr(0, end));
    if (end == absl::string_view::npos) return pieces;
    rest.remove_prefix(end + separator.size());
  }
}

// At any of some bytes, or else into bytes. The number says whether to drop empty pieces.
Texts SplitAtAny(const Texts& whole, const TextStep& step) {
  if (whole[0].empty()) return {};
  Texts pieces = absl::StrSplit(whole[0], absl::ByAnyChar(step.texts[0]));
  if (step.numbers[0] != 0) std::erase(pieces, "");
  return pieces;
}

// The numbers are the widths.
Texts Ngrams(const Texts& pieces, const TextStep& step) {
  Texts grams;
  for (const int64_t width : step.numbers) {
    for (auto first = pieces.begin(); width > 0 && pieces.end() - first >= width; ++first)
      grams.push_back(absl::StrJoin(first, first + width, step.texts[0]));
  }
  return grams;
}

// A step edits each text on top of the stack, or makes others of them. The rest push or join.
struct StepKind {
  absl::string_view name;
  size_t texts;
  size_t numbers;
  Result (*edit)(const std::string&, const TextStep&) = nullptr;
  Texts (*divide)(const Texts&, const TextStep&) = nullptr;
};

using S = const std::string&;
using T = const TextStep&;

constexpr StepKind kKinds[] = {
    {"input", 1, 0},
    {"constant", 1, 0},
    {"join", 1, 1},
    {"lower", 0, 0, [](S text, T) -> Result { return absl::AsciiStrToLower(text); }},
    {"lower_unicode", 0, 0, LowerUnicode},
    {"upper", 0, 0, [](S text, T) -> Result { return absl::AsciiStrToUpper(text); }},
    {"strip", 0, 0,
     [](S text, T) -> Result { return std::string(absl::StripAsciiWhitespace(text)); }},
    {"replace", 2, 1, Replace},
    {"substring", 0, 3, Substring},
    {"matches", 1, 0,
     [](S text, T step) -> Result { return RE2::FullMatch(text, PatternOf(step)) ? "1" : "0"; }},
    {"length", 0, 1,
     [](S text, T step) -> Result {
       return absl::StrCat(Bounds(text, step.numbers[0] != 0).size() - 1);
     }},
    {"split", 1, 1, nullptr, Split},
    {"split_at_any", 1, 1, nullptr, SplitAtAny},
    {"ngrams", 1, 1, nullptr, Ngrams},
    {"count", 0, 0, nullptr,
     [](const Texts& pieces, T) { return Texts{absl::StrCat(pieces.size())}; }},
};

const StepKind* KindOf(const TextStep& step) {
  return std::ranges::find(kKinds, step.name, &StepKind::name);
}

// Piece by piece; a single text goes with each piece of another.
Texts Join(absl::Span<const Texts> operands, const std::string& separator) {
  size_t count = 1;
  for (const Texts& operand : operands) count = operand.size() == 1 ? count : operand.size();
  Texts joined(count);
  for (size_t i = 0; i < count; ++i) {
    joined[i] = absl::StrJoin(operands, separator, [i](std::string* out, const Texts& operand) {
      if (!operand.empty()) *out += operand[std::min(i, operand.size() - 1)];
    });
  }
  return joined;
}

}  // namespace

absl::Status CheckTextSteps(const std::vector<TextStep>& steps) {
  int64_t depth = 0;
  bool is_split = false;
  for (const TextStep& step : steps) {
    const StepKind* kind = KindOf(step);
    if (kind == std::end(kKinds) || step.texts.size() < kind->texts ||
        step.numbers.size() < kind->numbers)
      return Invalid("there is no such text step as ", Describe({step}));
    if ((step.name == "replace" || step.name == "matches") && !PatternOf(step).ok())
      return Invalid("cannot use the pattern ", Quote(step.texts[0]), ": ",
                     PatternOf(step).error());
    if (step.name.starts_with("split") && std::exchange(is_split, true))
      return Invalid("a text can be split only once");
    const bool pushes = step.name == "input" || step.name == "constant";
    const int64_t taken = pushes ? 0 : step.name == "join" ? step.numbers[0] : 1;
    if (taken > depth || taken < 0)
      return Invalid("the text step ", step.name, " lacks an operand");
    depth += 1 - taken;
  }
  return depth == 1 ? absl::OkStatus() : Invalid("the text steps do not end in one text");
}

absl::StatusOr<Texts> RunTextSteps(const std::vector<TextStep>& steps, ElementText element) {
  std::vector<Texts> stack;
  for (const TextStep& step : steps) {
    const StepKind& kind = *KindOf(step);
    if (kind.edit != nullptr) {
      for (std::string& text : stack.back()) {
        RANKEX_ASSIGN_OR_RETURN(text, kind.edit(text, step));
      }
    } else if (kind.divide != nullptr) {
      if (!stack.back().empty() || !step.name.starts_with("split"))
        stack.back() = kind.divide(stack.back(), step);
    } else if (step.name == "join") {
      Texts joined = Join(absl::MakeSpan(stack).last(step.numbers[0]), step.texts[0]);
      stack.resize(stack.size() - step.numbers[0]);
      stack.push_back(std::move(joined));
    } else {
      stack.push_back({step.name == "input" ? element(step.texts[0]) : step.texts[0]});
    }
  }
  return std::move(stack.back());
}

std::string Describe(const std::vector<TextStep>& steps) {
  return absl::StrJoin(steps, ", ", [](std::string* out, const TextStep& step) {
    *out += step.name;
    for (const std::string& text : step.texts) absl::StrAppend(out, " ", Quote(text));
    for (const int64_t number : step.numbers) absl::StrAppend(out, " ", number);
  });
}

}  // namespace rankex
