#include "relevance/quality/metric.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/scalars.h"
#include "base/status.h"

namespace rankex {
namespace {

using Kind = Metric::Kind;

constexpr struct {
  absl::string_view name;
  Kind kind;
  bool needs_cutoff;
} kNames[] = {
    {"ndcg", Kind::kNdcg, false},
    {"rr", Kind::kReciprocalRank, false},
    {"mrr", Kind::kReciprocalRank, false},
    {"ap", Kind::kAveragePrecision, false},
    {"map", Kind::kAveragePrecision, false},
    {"p", Kind::kPrecision, true},
    {"precision", Kind::kPrecision, true},
    {"r", Kind::kRecall, true},
    {"recall", Kind::kRecall, true},
    {"success", Kind::kSuccess, true},
    {"judged", Kind::kJudged, false},
};

double Share(double part, double whole) { return whole > 0 ? part / whole : 0; }

double DiscountedGain(absl::Span<const double> grades) {
  double sum = 0;
  for (size_t i = 0; i < grades.size(); ++i) {
    if (grades[i] > 0) sum += grades[i] / std::log2(i + 2);
  }
  return sum;
}

absl::StatusOr<Metric> ParseLowerCase(const std::string& text) {
  const std::pair<absl::string_view, absl::string_view> sides =
      absl::StrSplit(text, absl::MaxSplits('@', 1));
  const absl::string_view name = sides.first.substr(0, sides.first.find('('));
  const auto* known =
      std::ranges::find_if(kNames, [&](const auto& row) { return row.name == name; });
  if (known == std::end(kNames)) {
    return Invalid("the measures are nDCG, RR, AP, P, R, Success and Judged, as in nDCG@10");
  }
  Metric metric = {.kind = known->kind};
  if (known->needs_cutoff || sides.first.size() < text.size()) {
    uint32_t cutoff = 0;
    if (!absl::SimpleAtoi(sides.second, &cutoff) || cutoff == 0) {
      return Invalid("expected a depth of 1 or more after @, as in P@10");
    }
    metric.cutoff = cutoff;
  }
  absl::string_view argument = sides.first.substr(name.size());
  if (argument.empty()) return metric;
  if (metric.kind == Kind::kNdcg || metric.kind == Kind::kJudged) {
    return Invalid("this measure takes no argument");
  }
  const bool is_level =
      absl::ConsumePrefix(&argument, "(rel=") && absl::ConsumeSuffix(&argument, ")");
  metric.least_grade = is_level ? ParseNumber(argument).value_or(0) : 0;
  if (metric.least_grade > 0) return metric;
  return Invalid("the only argument is the least grade that is relevant, as in P(rel=2)@10");
}

}  // namespace

absl::StatusOr<Metric> Metric::Parse(absl::string_view text) {
  std::string plain = absl::AsciiStrToLower(text);
  std::erase(plain, ' ');
  absl::StatusOr<Metric> metric = ParseLowerCase(plain);
  if (!metric.ok()) return At(absl::StrCat("the measure ", Quote(text)), metric.status());
  metric->name = std::string(text);
  return metric;
}

absl::StatusOr<std::vector<Metric>> Metric::ParseAll(const std::vector<std::string>& texts) {
  std::vector<Metric> metrics;
  for (const std::string& text : texts) {
    if (std::ranges::count(metrics, text, &Metric::name) > 0) continue;
    RANKEX_ASSIGN_OR_RETURN(metrics.emplace_back(), Parse(text));
  }
  return metrics;
}

double Metric::Of(absl::Span<const double> hits, absl::Span<const double> judged) const {
  hits = hits.subspan(0, cutoff);
  if (kind == Kind::kNdcg) {
    return Share(DiscountedGain(hits), DiscountedGain(judged.subspan(0, cutoff)));
  }
  if (kind == Kind::kJudged) {
    return Share(std::ranges::count_if(hits, [](double grade) { return !std::isnan(grade); }),
                 hits.size());
  }
  double found = 0;
  double precisions = 0;
  for (size_t i = 0; i < hits.size(); ++i) {
    if (!IsRelevant(hits[i])) continue;
    if (kind == Kind::kReciprocalRank) return 1.0 / (i + 1);
    if (kind == Kind::kSuccess) return 1;
    precisions += ++found / (i + 1);
  }
  if (kind == Kind::kPrecision) return found / cutoff;
  const auto* irrelevant =
      std::ranges::partition_point(judged, [this](double grade) { return IsRelevant(grade); });
  return Share(kind == Kind::kRecall ? found : precisions, irrelevant - judged.begin());
}

}  // namespace rankex
