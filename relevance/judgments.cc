#include "relevance/judgments.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/csv.h"
#include "base/scalars.h"
#include "base/status.h"
#include "base/text.h"
#include "base/unpack.h"
#include "expression/statement.h"
#include "search/documents/documents.h"

namespace rankex {
namespace {

double Discounted(const std::vector<double>& grades, size_t depth) {
  double sum = 0;
  for (size_t i = 0; i < std::min(depth, grades.size()); ++i) {
    sum += std::max(grades[i], 0.0) / std::log2(i + 2);
  }
  return sum;
}

// How the lines of a file are split, and which of their words say what.
struct Layout {
  char separator = 0;  // Without a header, any blanks.
  // Of the query, the document and the grade, if a header names them.
  std::optional<std::array<size_t, 3>> columns;
  size_t width = 0;

  std::vector<std::string> Split(absl::string_view line) const {
    CsvRow row;
    if (columns) {
      SplitCsvRow(line, separator, true, row);
    } else {
      row.cells = absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    }
    for (std::string& cell : row.cells) cell = StripQuotes(cell);
    return row.cells;
  }
};

Layout FindLayout(absl::string_view first_line) {
  constexpr absl::string_view kHeadings[] = {" query-id query_id qid query topic ",
                                             " corpus-id doc_id docid docno document pid ",
                                             " score relevance rel grade label "};
  for (const char separator : {'\t', ',', ';'}) {
    Layout layout = {separator, std::array<size_t, 3>()};
    const std::vector<std::string> words = layout.Split(absl::AsciiStrToLower(first_line));
    layout.width = words.size();
    for (size_t i = 0; i < std::size(kHeadings); ++i) {
      const auto is_heading = [&](const std::string& word) {
        return absl::StrContains(kHeadings[i], absl::StrCat(" ", word, " "));
      };
      (*layout.columns)[i] = std::ranges::find_if(words, is_heading) - words.begin();
    }
    if (std::ranges::max(*layout.columns) < words.size()) return layout;
  }
  return {};
}

}  // namespace

absl::StatusOr<Judgments> Judgments::Read(const std::string& path) {
  RANKEX_ASSIGN_OR_RETURN(const FileBytes packed, ReadBytes(path));
  const absl::StatusOr<FileBytes> file = Unpack(packed, kMaxUnmappedBytes);
  absl::StatusOr<std::string> text = file.ok() ? DecodeText(file->bytes) : file.status();
  if (!text.ok()) return At(path, text.status());
  return Parse(SourceRange::Of(path, *std::move(text)));
}

absl::StatusOr<Judgments> Judgments::Parse(const SourceRange& file) {
  Judgments judgments;
  Layout layout;
  bool is_first = true;
  for (const absl::string_view line : absl::StrSplit(file.text(), '\n', absl::SkipWhitespace())) {
    const uint32_t begin = file.begin + (line.data() - file.text().data());
    const SourceRange at = {file.source, begin, begin};
    if (!IsUtf8(line)) return ErrorAt(at, "this line is not UTF-8; save the file as UTF-8");
    if (is_first) layout = FindLayout(line);
    const std::vector<std::string> words = layout.Split(line);
    const size_t count = words.size();
    const bool fits = layout.columns ? count == layout.width : count == 3 || count == 4;
    const auto [query, document, last] =
        layout.columns.value_or(std::array<size_t, 3>{0, count - 2, count - 1});
    const std::optional<double> grade = fits ? ParseNumber(words[last]) : std::nullopt;
    if (grade && std::isfinite(*grade)) {
      judgments.grades_[words[query]][words[document]] = *grade;
    } else if (!fits || !is_first || words[last].find_first_of("0123456789") != std::string::npos) {
      return ErrorAt(at, layout.columns ? "expected the header's columns, and a number as the grade"
                                        : "expected: QUERY 0 DOCUMENT GRADE");
    }
    is_first = false;
  }
  return judgments;
}

Judgments::Quality Judgments::Judge(const std::string& query, const std::vector<std::string>& ids,
                                    size_t depth) const {
  const auto& judged = grades_.at(query);
  std::vector<double> ideal;
  ideal.reserve(judged.size());
  for (const auto& [id, grade] : judged) ideal.push_back(grade);
  std::sort(ideal.rbegin(), ideal.rend());

  Quality quality;
  std::vector<double> grades;
  for (const std::string& id : absl::MakeSpan(ids).subspan(0, depth)) {
    auto found = judged.find(id);
    if (found == judged.end()) found = judged.find(SplitDocumentId(id).key);
    grades.push_back(found == judged.end() ? 0 : found->second);
    if (grades.back() > 0 && quality.reciprocal_rank == 0) {
      quality.reciprocal_rank = 1.0 / grades.size();
    }
  }
  const double best = Discounted(ideal, depth);
  quality.ndcg = best > 0 ? Discounted(grades, depth) / best : 0;
  return quality;
}

}  // namespace rankex
