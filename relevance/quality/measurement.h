// Ranks a collection's queries with several profiles, and compares each with the first.

#ifndef RANKEX_RELEVANCE_QUALITY_MEASUREMENT_H_
#define RANKEX_RELEVANCE_QUALITY_MEASUREMENT_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "relevance/quality/collection.h"
#include "relevance/quality/metric.h"
#include "relevance/quality/significance.h"
#include "relevance/quality/trec_run.h"

namespace rankex {

struct Contender {
  std::string name;
  // One for all topics, or else one for each, by Topic::number.
  std::vector<std::shared_ptr<const CompiledProfile>> profiles;
  int threads = 1;

  const std::shared_ptr<const CompiledProfile>& ProfileFor(const Topic& topic) const {
    return profiles[profiles.size() == 1 ? 0 : topic.number];
  }
};

struct MeasureOptions {
  std::vector<Metric> metrics;
  // The length of each ranking. By default TREC's 1,000, or the deepest cutoff if that is more.
  size_t hits = 0;
  // Other values of rerank-count to tell the recall of.
  std::vector<size_t> windows;
  bool keeps_hits = false;
  OnProgress on_progress;
};

// How many of the relevant documents a phase gets to see, on average over the topics.
struct WindowRecall {
  Phase phase = kFirstPhase;
  size_t supposed_count = 0;  // 0 for the window that the phase has.
  double hits = 0;
  double recall = 0;
};

struct Comparison {
  size_t metric = 0;
  PairedTest test;
  double corrected_p = 1;  // For all the comparisons of the measurement.

  bool is_significant() const { return corrected_p < kSignificanceLevel; }
};

struct Standing {
  std::string name;
  std::vector<std::vector<double>> values;  // By metric and topic.
  std::vector<WindowRecall> windows;
  std::vector<Comparison> comparisons;    // With the first standing.
  std::vector<std::vector<RunHit>> hits;  // By topic, if they are kept.
};

struct Measurement {
  std::vector<Metric> metrics;
  std::vector<Standing> standings;
};

absl::StatusOr<Measurement> Measure(const Collection& collection,
                                    const std::vector<Contender>& contenders,
                                    const MeasureOptions& options);

// Works out the comparisons anew, as Measure() does.
void CompareWithFirst(Measurement& measurement);

// The length of the rankings that these metrics are taken of, unless the user says.
size_t DefaultDepth(absl::Span<const Metric> metrics);

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_QUALITY_MEASUREMENT_H_
