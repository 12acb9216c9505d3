// How good the ranking of one query is, as trec_eval defines it.

#ifndef RANKEX_RELEVANCE_QUALITY_METRIC_H_
#define RANKEX_RELEVANCE_QUALITY_METRIC_H_

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace rankex {

struct Metric {
  enum class Kind : uint8_t {
    kNdcg,  // With the grade as the gain.
    kReciprocalRank,
    kAveragePrecision,
    kPrecision,
    kRecall,
    kSuccess,
    kJudged,  // Says how far the others can be trusted, and so is neither better nor worse.
  };
  static constexpr size_t kNoCutoff = SIZE_MAX;

  // As ir_measures spells it: "nDCG@10", "AP", "P(rel=2)@5".
  static absl::StatusOr<Metric> Parse(absl::string_view text);
  // Without repeats.
  static absl::StatusOr<std::vector<Metric>> ParseAll(const std::vector<std::string>& texts);

  // `hits` has the grade of each hit, or NaN where it has none. `judged` has all the grades that
  // the query gives, highest first.
  double Of(absl::Span<const double> hits, absl::Span<const double> judged) const;

  bool IsRelevant(double grade) const { return grade >= least_grade; }

  std::string name;  // As it was spelt.
  Kind kind = Kind::kNdcg;
  size_t cutoff = kNoCutoff;
  double least_grade = std::numeric_limits<double>::denorm_min();
};

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_QUALITY_METRIC_H_
