#include "expression/source.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "base/text.h"

namespace rankex {
namespace {

constexpr absl::string_view kPlaced = "rankex/placed";

// Bytes shown on either side of the caret when a line is long, as generated ones are.
constexpr size_t kExcerptReach = 80;

size_t LineStart(absl::string_view text, size_t position) {
  return text.substr(0, position).rfind('\n') + 1;  // npos + 1 is 0.
}

// The offending line, and a line of marks to go under it.
std::string Excerpt(const SourceRange& at, absl::Span<const SourceRange> related) {
  const absl::string_view text = at.source->text;
  const size_t line_begin = LineStart(text, at.begin);
  const size_t line_end = std::min(text.find_first_of("\r\n", at.begin), text.size());
  size_t begin = std::max(line_begin, at.begin - std::min<size_t>(at.begin, kExcerptReach));
  size_t end = std::min(line_end, at.begin + kExcerptReach);
  const bool cut_before = begin > line_begin;
  while (begin < at.begin &&
         (ContinuesCharacter(text[begin]) || absl::ascii_isblank(text[begin]))) {
    ++begin;
  }
  while (end < line_end && ContinuesCharacter(text[end])) ++end;

  std::string line = cut_before ? "    ..." : "    ";
  std::string marks(line.size(), ' ');
  for (size_t i = begin; i < end; ++i) {
    line += absl::ascii_iscntrl(text[i]) ? ' ' : text[i];
    if (ContinuesCharacter(text[i])) continue;
    const auto covers = [&](const SourceRange& range) {
      return range.source == at.source && range.begin <= i && i < range.end;
    };
    const bool underlined = covers(at) || std::any_of(related.begin(), related.end(), covers);
    marks += i == at.begin ? '^' : underlined ? '~' : ' ';
  }
  if (at.begin >= end) marks += '^';
  return absl::StrCat("\n", line, end < line_end ? "..." : "", "\n",
                      absl::StripTrailingAsciiWhitespace(marks));
}

// Insertions, deletions, replacements and swaps of neighbours, ignoring case.
size_t EditDistance(absl::string_view a, absl::string_view b) {
  const auto same = [&](size_t i, size_t j) {
    return absl::ascii_tolower(a[i - 1]) == absl::ascii_tolower(b[j - 1]);
  };
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> old(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (same(i, j) ? 0 : 1)});
      if (i > 1 && j > 1 && same(i - 1, j) && same(i, j - 1)) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

SourceRange SourceRange::Of(std::string name, std::string text) {
  const auto size = static_cast<uint32_t>(text.size());
  return {std::make_shared<const Source>(Source{std::move(name), std::move(text)}), 0, size};
}

absl::string_view SourceRange::text() const {
  return source ? absl::string_view(source->text).substr(begin, end - begin) : "";
}

int SourceRange::line() const {
  if (!source) return 0;
  return 1 + std::count(source->text.begin(), source->text.begin() + begin, '\n');
}

std::string SourceRange::Place() const {
  if (!source) return "";
  const absl::string_view before = absl::string_view(source->text).substr(0, begin);
  const size_t column = 1 + CountCharacters(before.substr(LineStart(before, begin)));
  return absl::StrCat(source->name, ":", line(), ":", column);
}

absl::Status ErrorAt(const SourceRange& at, absl::string_view message,
                     absl::Span<const SourceRange> related, absl::Span<const std::string> notes) {
  std::string text =
      at ? absl::StrCat(at.Place(), ": ", message, Excerpt(at, related)) : std::string(message);
  for (const std::string& note : notes) absl::StrAppend(&text, "\n  ", note);
  absl::Status status = absl::InvalidArgumentError(text);
  if (at) status.SetPayload(kPlaced, absl::Cord());
  return status;
}

bool HasPlace(const absl::Status& status) { return status.GetPayload(kPlaced).has_value(); }

std::string Suggest(absl::string_view name, absl::Span<const std::string> candidates) {
  constexpr size_t kLongestName = 200;
  if (name.size() > kLongestName) return "";
  // Up to a third of the name may differ, but never all of it.
  size_t allowed = std::min(name.size() - 1, std::clamp<size_t>(name.size() / 3, 1, 3));
  const std::string* best = nullptr;
  for (const std::string& candidate : candidates) {
    if (candidate == name || candidate.size() > name.size() + allowed) continue;
    const size_t distance = EditDistance(name, candidate);
    if (distance < allowed || (distance == allowed && (best == nullptr || candidate < *best))) {
      best = &candidate;
      allowed = distance;
    }
  }
  return best == nullptr ? "" : absl::StrCat("; did you mean '", *best, "'?");
}

}  // namespace rankex
