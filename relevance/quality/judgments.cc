#include "relevance/quality/judgments.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/scalars.h"
#include "base/status.h"
#include "expression/statement.h"
#include "relevance/quality/text_table.h"
#include "search/documents/documents.h"

namespace rankex {
namespace {

constexpr Heading kHeadings[] = {
    {"the query's id", "queryid qid topicid", "query topic"},
    {"the document's id", "corpusid docid docno documentid pid", "document doc"},
    {"the grade", "score relevance rel grade label rating judgment", ""}};

}  // namespace

absl::StatusOr<Judgments> Judgments::Read(const std::string& path) {
  RANKEX_ASSIGN_OR_RETURN(const SourceRange file, ReadTableText(path));
  RANKEX_ASSIGN_OR_RETURN(const auto table, HeadedTable::Find(file, kHeadings));
  Judgments judgments(path);
  if (table) {
    // Where files were joined, what stands above the header is judgments and no title.
    if (Judgments above(path); above.ReadLines(table->title()).ok()) judgments = std::move(above);
    const std::vector<size_t>& columns = table->columns();
    RANKEX_RETURN_IF_ERROR(table->ForEachRow([&](std::vector<std::string>& cells, size_t) {
      return judgments.AddWritten(cells[columns[0]], cells[columns[1]], cells[columns[2]]);
    }));
  } else {
    RANKEX_RETURN_IF_ERROR(judgments.ReadLines(file));
  }
  if (judgments.by_query_.empty()) return Invalid(path, ": the file holds no judgments");
  return judgments;
}

absl::Status Judgments::ReadLines(const SourceRange& file) {
  bool is_first = true;
  return ForEachLine(file, [&](absl::string_view line, size_t) {
    std::vector<std::string> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    for (std::string& word : words) word = StripQuotes(word);
    const size_t count = words.size();
    const bool fits = count == 3 || count == 4;
    const auto is_number = [](const std::string& word) { return ParseNumber(word).has_value(); };
    const bool is_judgment = fits && is_number(words.back());
    if (words[0] == "#" || (!is_judgment && line[0] == '#')) return absl::OkStatus();
    const bool is_header = std::exchange(is_first, false) && fits &&
                           std::ranges::none_of(words, is_number) &&
                           words.back().find_first_of("0123456789") == std::string::npos;
    if (is_judgment) return AddWritten(words[0], words[count - 2], words.back());
    if (is_header) return absl::OkStatus();
    return Invalid("expected: QUERY 0 DOCUMENT GRADE, or a table under a header such as ",
                   "query-id,corpus-id,score");
  });
}

absl::Status Judgments::AddWritten(const std::string& query, const std::string& document,
                                   const std::string& grade) {
  if (const std::optional<double> number = ParseNumber(grade)) return Add(query, document, *number);
  return Invalid("expected a number as the grade, but found ", Quote(grade));
}

absl::Status Judgments::Add(const std::string& query, const std::string& document, double grade) {
  if (query.empty() || document.empty()) return Invalid("a judgment needs a query and a document");
  if (!std::isfinite(grade)) {
    return Invalid("the grade of ", Quote(document), " for the query ", Quote(query), " is ",
                   grade);
  }
  double& known = by_query_[query].emplace(document, grade).first->second;
  if (known != grade && conflicts_++ == 0) {
    first_conflict_ = absl::StrCat("the query ", Quote(query), " gives ", Quote(document), " both ",
                                   known, " and ", grade);
  }
  known = grade;
  return absl::OkStatus();
}

std::optional<double> Judgments::Grade(const std::string& query,
                                       const std::string& document_id) const {
  const auto grades = by_query_.find(query);
  if (grades == by_query_.end()) return std::nullopt;
  for (const std::string& name : {document_id, std::string(SplitDocumentId(document_id).key)}) {
    if (const auto found = grades->second.find(name); found != grades->second.end())
      return found->second;
  }
  return std::nullopt;
}

std::vector<std::string> Judgments::Warnings() const {
  if (conflicts_ == 0) return {};
  return {
      absl::StrCat(origin_, ": ", first_conflict_,
                   conflicts_ > 1 ? absl::StrCat(", the first of ", conflicts_, " such pairs") : "",
                   "; the later grade counts")};
}

}  // namespace rankex
