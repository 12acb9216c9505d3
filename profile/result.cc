#include "profile/result.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tensor/json.h"
#include "tensor/literal.h"

namespace rankex {
namespace {

void AddFeatures(absl::string_view key, const std::vector<NamedNode>& names,
                 const std::vector<Tensor>& values, std::vector<std::string>& fields) {
  if (values.empty()) return;
  std::string json = absl::StrCat("\"", key, "\":{");
  for (size_t i = 0; i < values.size(); ++i) {
    absl::StrAppend(&json, i > 0 ? "," : "", JsonString(names[i].name), ":",
                    PrintJsonTensor(values[i]));
  }
  fields.push_back(json + "}");
}

double Discounted(const std::vector<double>& grades, size_t depth) {
  double sum = 0;
  for (size_t i = 0; i < std::min(depth, grades.size()); ++i) {
    sum += std::max(grades[i], 0.0) / std::log2(i + 2);
  }
  return sum;
}

}  // namespace

std::string ResultJson(const Ranking& ranking, const BoundProfile& profile,
                       const Documents& documents) {
  std::vector<std::string> children;
  for (const Hit& hit : ranking.hits) {
    std::vector<std::string> fields;
    AddFeatures("matchfeatures", profile.match_features, hit.match_features, fields);
    AddFeatures("summaryfeatures", profile.summary_features, hit.summary_features, fields);
    children.push_back(absl::StrCat("{\"id\":", JsonString(documents.id(hit.row)),
                                    ",\"relevance\":", JsonNumber(hit.score), ",\"fields\":{",
                                    absl::StrJoin(fields, ","), "}}"));
  }
  return absl::StrCat(R"({"root":{"id":"toplevel","relevance":1.0,"fields":{"totalCount":)",
                      ranking.total, "},\"children\":[", absl::StrJoin(children, ","), "]}}");
}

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

}  // namespace rankex
