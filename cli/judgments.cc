#include "cli/judgments.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_split.h"
#include "profile/documents/documents.h"
#include "tensor/literal.h"

namespace rankex::cli {
namespace {

double Discounted(const std::vector<double>& grades, size_t depth) {
  double sum = 0;
  for (size_t i = 0; i < std::min(depth, grades.size()); ++i) {
    sum += std::max(grades[i], 0.0) / std::log2(i + 2);
  }
  return sum;
}

}  // namespace

absl::StatusOr<Judgments> Judgments::Parse(const SourceRange& file) {
  Judgments judgments;
  bool may_be_header = true;
  for (const absl::string_view line : absl::StrSplit(file.text(), '\n', absl::SkipWhitespace())) {
    const std::vector<absl::string_view> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    const bool fits = words.size() == 3 || words.size() == 4;
    const std::optional<double> grade = fits ? ParseNumber(words.back()) : std::nullopt;
    if (grade && std::isfinite(*grade)) {
      judgments.grades_[std::string(words[0])][std::string(words[words.size() - 2])] = *grade;
    } else if (!fits || !may_be_header) {
      const uint32_t begin = file.begin + (line.data() - file.text().data());
      return ErrorAt({file.source, begin, begin}, "expected: QUERY 0 DOCUMENT GRADE");
    }
    may_be_header = false;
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

}  // namespace rankex::cli
