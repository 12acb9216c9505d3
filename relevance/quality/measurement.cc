#include "relevance/quality/measurement.h"

#include <algorithm>
#include <map>

#include "base/scalars.h"
#include "base/status.h"

namespace rankex {
namespace {

class Assessor {
 public:
  Assessor(const Collection& collection, const Contender& contender, const MeasureOptions& options)
      : collection_(collection), contender_(contender), options_(options) {
    standing_.name = contender.name;
    standing_.values.resize(options.metrics.size());
  }

  absl::Status Add(const Topic& topic) {
    const auto& profile = contender_.ProfileFor(topic);
    Ranker& ranker = rankers_.try_emplace(profile.get(), profile, contender_.threads).first->second;
    const size_t depth = options_.hits > 0 ? options_.hits : DefaultDepth(options_.metrics);
    return collection_.WithSearch(ranker, topic, depth, [&](Search& search, Query& query) {
      search.wants_page_only = true;
      RANKEX_RETURN_IF_ERROR(AddRanking(topic, ranker, search));
      return AddSupposedWindows(topic, ranker, search, query);
    });
  }

  Standing Finish() && {
    for (const auto& [key, sum] : windows_) {
      standing_.windows.push_back(
          {key.first, key.second, sum.hits / sum.topics, sum.recall / sum.topics});
    }
    return std::move(standing_);
  }

 private:
  struct WindowSum {
    double hits = 0;
    double recall = 0;
    double topics = 0;
  };

  static std::vector<double> GradesOf(const Topic& topic, const Ranking& ranking) {
    std::vector<double> grades;
    grades.reserve(ranking.hits.size());
    for (const Hit& hit : ranking.hits) grades.push_back(topic.GradeOf(hit.row));
    return grades;
  }

  static bool Has(const Ranker& ranker, Phase phase) {
    return ranker.profile().bound().scores[phase] != kNoNode;
  }

  absl::Status AddRanking(const Topic& topic, Ranker& ranker, const Search& search) {
    RANKEX_ASSIGN_OR_RETURN(const Ranking ranking, ranker.Rank(search));
    const std::vector<double> grades = GradesOf(topic, ranking);
    for (size_t i = 0; i < options_.metrics.size(); ++i) {
      standing_.values[i].push_back(options_.metrics[i].Of(grades, topic.judged));
    }
    if (options_.keeps_hits) {
      std::vector<RunHit>& hits = standing_.hits.emplace_back();
      for (const Hit& hit : ranking.hits) hits.push_back({collection_.NameOf(hit.row), hit.score});
    }
    for (const Phase phase : {kFirstPhase, kSecondPhase, kGlobalPhase}) {
      if (!Has(ranker, phase)) continue;
      std::vector<double> seen;
      for (const uint32_t position : ranker.Window(phase)) {
        seen.push_back(topic.GradeOf(search.row(position)));
      }
      AddWindow(topic, phase, 0, seen);
    }
    return absl::OkStatus();
  }

  // A window of any size holds the best hits of the phases before it.
  absl::Status AddSupposedWindows(const Topic& topic, Ranker& ranker, Search& search,
                                  Query& query) {
    if (options_.windows.empty()) return absl::OkStatus();
    query.hits = std::ranges::max(options_.windows);
    for (const Phase phase : {kSecondPhase, kGlobalPhase}) {
      // A profile with one phase is asked about the second phase that it is yet to get.
      if (!Has(ranker, phase) && (phase == kGlobalPhase || Has(ranker, kGlobalPhase))) continue;
      search.last_phase = static_cast<Phase>(phase - 1);
      RANKEX_ASSIGN_OR_RETURN(const Ranking ranking, ranker.Rank(search));
      const std::vector<double> grades = GradesOf(topic, ranking);
      for (const size_t count : options_.windows) {
        AddWindow(topic, phase, count, absl::MakeSpan(grades).subspan(0, count));
      }
    }
    return absl::OkStatus();
  }

  void AddWindow(const Topic& topic, Phase phase, size_t count, absl::Span<const double> grades) {
    WindowSum& sum = windows_[{phase, count}];
    sum.hits += static_cast<double>(grades.size());
    sum.recall += Metric{.kind = Metric::Kind::kRecall}.Of(grades, topic.judged);
    ++sum.topics;
  }

  const Collection& collection_;
  const Contender& contender_;
  const MeasureOptions& options_;
  std::map<const CompiledProfile*, Ranker> rankers_;
  std::map<std::pair<Phase, size_t>, WindowSum> windows_;
  Standing standing_;
};

}  // namespace

void CompareWithFirst(Measurement& measurement) {
  for (Standing& standing : measurement.standings) standing.comparisons.clear();
  const Standing& first = measurement.standings[0];
  std::vector<double> p;
  for (Standing& standing : absl::MakeSpan(measurement.standings).subspan(1)) {
    for (size_t i = 0; i < measurement.metrics.size(); ++i) {
      if (measurement.metrics[i].kind == Metric::Kind::kJudged) continue;
      standing.comparisons.push_back({i, PairedTest::Of(first.values[i], standing.values[i])});
      p.push_back(standing.comparisons.back().test.p);
    }
  }
  const std::vector<double> corrected = CorrectForComparisons(p);
  size_t next = 0;
  for (Standing& standing : measurement.standings) {
    for (Comparison& comparison : standing.comparisons) comparison.corrected_p = corrected[next++];
  }
}

size_t DefaultDepth(absl::Span<const Metric> metrics) {
  size_t depth = 1000;
  for (const Metric& metric : metrics) {
    if (metric.cutoff != Metric::kNoCutoff) depth = std::max(depth, metric.cutoff);
  }
  return depth;
}

absl::StatusOr<Measurement> Measure(const Collection& collection,
                                    const std::vector<Contender>& contenders,
                                    const MeasureOptions& options) {
  if (contenders.empty()) return Invalid("there is no profile to measure");
  if (!collection.is_judged()) return Invalid("measuring needs judgments");
  if (std::ranges::count(options.windows, 0) > 0) return Invalid("a window holds at least 1 hit");
  for (const Metric& metric : options.metrics) {
    if (options.hits == 0 || metric.cutoff <= options.hits || metric.cutoff == Metric::kNoCutoff)
      continue;
    return Invalid(metric.name, " looks deeper than the ", options.hits, " hits that are ranked");
  }
  Measurement measurement = {options.metrics};
  const size_t total = contenders.size() * collection.topics().size();
  size_t done = 0;
  for (const Contender& contender : contenders) {
    Assessor assessor(collection, contender, options);
    for (const Topic& topic : collection.topics()) {
      RANKEX_RETURN_IF_ERROR(assessor.Add(topic));
      if (options.on_progress) RANKEX_RETURN_IF_ERROR(options.on_progress(++done, total));
    }
    measurement.standings.push_back(std::move(assessor).Finish());
  }
  CompareWithFirst(measurement);
  return measurement;
}

}  // namespace rankex
