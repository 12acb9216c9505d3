#include "relevance/gate.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "relevance/quality/report.h"

namespace rankex {
namespace {

// Those of `at-least` come first.
std::vector<Metric> MetricsOf(const Gate& gate) {
  std::vector<Metric> metrics;
  metrics.reserve(gate.floors.size() + gate.metrics.size());
  for (const auto& [metric, least] : gate.floors) metrics.push_back(metric);
  metrics.insert(metrics.end(), gate.metrics.begin(), gate.metrics.end());
  return metrics;
}

std::vector<std::string> Shortfalls(const TestCase& test, const Measurement& pair) {
  const Standing& baseline = pair.standings[0];
  const Standing& own = pair.standings[1];
  std::vector<std::string> faults;
  for (const Comparison& comparison : own.comparisons) {
    const double gain = comparison.test.difference;
    const auto add = [&](const char* fault) {
      faults.push_back(absl::StrCat(pair.metrics[comparison.metric].name, " is ",
                                    FourDecimals(Mean(own.values[comparison.metric])), fault,
                                    baseline.name, " with ",
                                    FourDecimals(Mean(baseline.values[comparison.metric]))));
    };
    if (baseline.name == test.gate.not_worse_than && gain < -test.tolerance) {
      add(", which is worse than ");
    } else if (baseline.name == test.gate.better_than &&
               !(gain > 0 && comparison.is_significant())) {
      add(", which is not clearly better than ");
    }
  }
  return faults;
}

}  // namespace

std::vector<std::string> BaselinesOf(const Gate& gate) {
  std::vector<std::string> names;
  for (const std::string& name : {gate.not_worse_than, gate.better_than}) {
    if (!name.empty() && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return names;
}

absl::StatusOr<std::string> JudgeGate(const TestCase& test, const Collection& collection,
                                      const std::vector<Contender>& contenders) {
  const Gate& gate = test.gate;
  RANKEX_ASSIGN_OR_RETURN(Measurement all, Measure(collection, contenders, {MetricsOf(gate)}));
  std::vector<std::string> faults;
  for (size_t i = 0; i < gate.floors.size(); ++i) {
    const auto& [metric, least] = gate.floors[i];
    const double mean = Mean(all.standings[0].values[i]);
    if (mean >= least - test.tolerance) continue;
    faults.push_back(absl::StrCat(metric.name, " is ", mean, " over ", collection.topics().size(),
                                  " queries, and must be at least ", least));
  }
  for (Standing& standing : all.standings) {
    standing.values.erase(standing.values.begin(), standing.values.begin() + gate.floors.size());
  }
  for (size_t i = 1; i < all.standings.size(); ++i) {
    Measurement pair = {gate.metrics, {all.standings[i], all.standings[0]}};
    CompareWithFirst(pair);
    const std::vector<std::string> shortfalls = Shortfalls(test, pair);
    if (shortfalls.empty()) continue;
    faults.insert(faults.end(), shortfalls.begin(), shortfalls.end());
    faults.push_back(MeasurementReport(collection, pair).ComparisonsText());
  }
  return absl::StrJoin(faults, "\n");
}

}  // namespace rankex
