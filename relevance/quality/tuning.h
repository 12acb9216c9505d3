// Searches for the values of inputs and rank properties with which a profile measures best.
//
// Half of the trials are spread over the domains, and the others close in on the best so far. Each
// fold of the cross-validation closes in by itself, so its held-out queries have no say in what it
// tries or chooses.

#ifndef RANKEX_RELEVANCE_QUALITY_TUNING_H_
#define RANKEX_RELEVANCE_QUALITY_TUNING_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "relevance/quality/domain.h"
#include "relevance/quality/metric.h"
#include "relevance/quality/replay.h"

namespace rankex {

struct TuneOptions {
  // The spelling of a Knob, and of its Domain.
  std::vector<std::pair<std::string, std::string>> parameters;
  Metric metric;
  size_t trials = 1000;
  size_t folds = 5;
  uint64_t seed = 0;
  int threads = 1;
  OnProgress on_progress;
};

struct Tuning {
  std::string metric;
  std::vector<Knob> knobs;
  std::vector<Setting> trials;
  std::vector<double> means;  // Of each trial, over all the topics.
  size_t best = 0;
  std::vector<size_t> chosen;  // The best trial without each fold.

  // For each topic: as the profile is, and with what was chosen without the topic's fold.
  std::vector<double> before;
  std::vector<double> held_out;
  std::vector<std::string> warnings;
};

absl::StatusOr<Tuning> Tune(const Collection& collection,
                            const std::shared_ptr<const CompiledProfile>& profile,
                            const TuneOptions& options);

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_QUALITY_TUNING_H_
