// Measuring, tuning, logging features and running tests.

#include <rankex/relevance.h>

#include <algorithm>
#include <set>

#include "api/access.h"
#include "base/status.h"
#include "relevance/mutation.h"
#include "relevance/quality/feature_log.h"
#include "relevance/quality/report.h"
#include "relevance/quality/tuning_report.h"

namespace rankex::api {

#pragma GCC visibility push(hidden)

struct Judgments::Impl {
  rankex::Judgments judgments{"the judgments"};
};

struct FeatureLogger::Impl {
  rankex::FeatureLogger logger;
  std::optional<Profile> profile;
};

#pragma GCC visibility pop

namespace {

constexpr size_t kMostWarnings = 40;

rankex::OnProgress ToProgress(const OnProgress& on_progress) {
  if (!on_progress) return nullptr;
  return [&on_progress](size_t done, size_t total) {
    return on_progress(done, total) ? absl::OkStatus()
                                    : absl::CancelledError("the work was cancelled");
  };
}

absl::StatusOr<rankex::Collection> ToCollection(const Collection& given) {
  std::vector<Topic> topics;
  for (const Query* query : given.queries) {
    const auto search = [&given, query](Ranker& ranker, Topic::Work work) {
      return RunSearch(ranker, given.documents, *query, work);
    };
    topics.push_back({query->id().empty() ? absl::StrCat(topics.size() + 1) : query->id(),
                      Access::Of(*query).place, query->text(), search});
  }
  return rankex::Collection::Make(
      Access::Of(given.documents).documents, std::move(topics),
      given.judgments ? &Access::Of(*given.judgments).judgments : nullptr);
}

// What is amiss with the judgments, and with the queries that count. What a query gives is in vain
// only if it is so for every contender, since a baseline reads less than the others.
std::vector<std::string> Warnings(const Collection& given, const rankex::Collection& collection,
                                  const std::vector<Contender>& contenders) {
  std::vector<std::string> warnings = collection.warnings();
  for (const Topic& topic : collection.topics()) {
    const Query& query = *given.queries[topic.number];
    std::vector<Doubt> doubts;
    for (const Contender& contender : contenders) {
      const Profile& profile =
          contender.profiles[contender.profiles.size() == 1 ? 0 : topic.number];
      WithRanker(profile, given.documents, query, [&](Ranker& ranker, const Search& search) {
        std::ranges::move(FindDoubts(ranker.profile(), query, search), std::back_inserter(doubts));
        return absl::OkStatus();
      }).IgnoreError();  // Ranking has said why.
    }
    for (const Doubt& doubt : doubts) {
      const bool is_shared =
          std::ranges::count(doubts, doubt.key, &Doubt::key) >= std::ssize(contenders);
      if ((!doubt.key.empty() && !is_shared) || std::ranges::count(warnings, doubt.message) > 0)
        continue;
      const bool is_last = warnings.size() == kMostWarnings;
      warnings.push_back(is_last ? "and more such warnings" : doubt.message);
      if (is_last) return warnings;
    }
  }
  return warnings;
}

absl::StatusOr<std::vector<rankex::Contender>> ToContenders(const std::vector<Contender>& given,
                                                            size_t queries) {
  std::vector<rankex::Contender> contenders;
  for (const auto& [name, profiles] : given) {
    if (profiles.size() != 1 && profiles.size() != queries) {
      return Invalid(name, " needs one profile, or one for each query");
    }
    rankex::Contender contender = {name, {}, Access::Of(profiles[0]).threads};
    for (const Profile& profile : profiles)
      contender.profiles.push_back(Access::Of(profile).compiled);
    contenders.push_back(std::move(contender));
  }
  return contenders;
}

}  // namespace

std::string ToCsv(const Table& table) { return rankex::ToCsv(table); }

Result<Judgments> Judgments::Read(const std::string& path) {
  return GuardResult<Judgments>([&]() -> absl::StatusOr<Judgments> {
    auto [handle, impl] = Access::Make<Judgments>();
    RANKEX_ASSIGN_OR_RETURN(impl->judgments, rankex::Judgments::Read(path));
    return handle;
  });
}

Result<Judgments> Judgments::FromColumns(std::span<const std::string> queries,
                                         std::span<const std::string> documents,
                                         std::span<const double> grades) {
  return GuardResult<Judgments>([&]() -> absl::StatusOr<Judgments> {
    if (queries.size() != grades.size() || documents.size() != grades.size() || grades.empty()) {
      return Invalid("expected some judgments, each with a query, a document and a grade");
    }
    auto [handle, impl] = Access::Make<Judgments>();
    for (size_t i = 0; i < grades.size(); ++i) {
      RANKEX_RETURN_IF_ERROR(impl->judgments.Add(queries[i], documents[i], grades[i]));
    }
    return handle;
  });
}

std::optional<double> Judgments::Grade(const std::string& query,
                                       const std::string& document_id) const {
  return impl_->judgments.Grade(query, document_id);
}

Result<Measurement> Measure(const Collection& collection, const std::vector<Contender>& contenders,
                            const MeasureOptions& options) {
  return GuardResult<Measurement>([&]() -> absl::StatusOr<Measurement> {
    const std::vector<std::string> usual = {"nDCG@10", "RR@10", "AP", "P@10", "R@100", "Judged@10"};
    RANKEX_ASSIGN_OR_RETURN(std::vector<Metric> metrics,
                            Metric::ParseAll(options.metrics.empty() ? usual : options.metrics));
    RANKEX_ASSIGN_OR_RETURN(const rankex::Collection matched, ToCollection(collection));
    RANKEX_ASSIGN_OR_RETURN(const auto converted,
                            ToContenders(contenders, collection.queries.size()));
    RANKEX_ASSIGN_OR_RETURN(const rankex::Measurement measurement,
                            rankex::Measure(matched, converted,
                                            {std::move(metrics), options.hits, options.windows,
                                             options.keep_hits || options.write_runs,
                                             ToProgress(options.on_progress)}));
    const MeasurementReport report(matched, measurement);
    Measurement result = {.text = report.Text(),
                          .json = report.JsonText(),
                          .summary = report.MeansText(),
                          .means = report.Means(),
                          .values = report.Values(),
                          .comparisons = report.Comparisons(),
                          .losses = report.Losses(),
                          .windows = report.Windows(),
                          .warnings = Warnings(collection, matched, contenders)};
    if (options.keep_hits) result.hits = report.Hits();
    for (size_t i = 0; i < contenders.size() && options.write_runs; ++i)
      result.runs.push_back(report.TrecRun(i));
    return result;
  });
}

Result<Tuning> Tune(const Collection& collection, const Profile& profile,
                    const TuneOptions& options) {
  return GuardResult<Tuning>([&]() -> absl::StatusOr<Tuning> {
    RANKEX_ASSIGN_OR_RETURN(const Metric metric, Metric::Parse(options.metric));
    RANKEX_ASSIGN_OR_RETURN(const rankex::Collection matched, ToCollection(collection));
    const auto& tuned = Access::Of(profile);
    RANKEX_ASSIGN_OR_RETURN(
        const rankex::Tuning tuning,
        rankex::Tune(matched, tuned.compiled,
                     {options.parameters, metric, options.trials, options.folds, options.seed,
                      tuned.threads, ToProgress(options.on_progress)}));
    Tuning result = {.text = TuningText(tuning),
                     .json = TuningJson(tuning),
                     .lines = LinesToPaste(tuning),
                     .before = Mean(tuning.before),
                     .held_out = Mean(tuning.held_out),
                     .trials = TrialsSheet(tuning),
                     .queries = HeldOutSheet(matched, tuning),
                     .warnings = Warnings(collection, matched, {{"", {profile}}})};
    for (size_t i = 0; i < tuning.knobs.size(); ++i) {
      result.best.emplace_back(tuning.knobs[i].name, tuning.trials[tuning.best][i]);
    }
    result.warnings.insert(result.warnings.end(), tuning.warnings.begin(), tuning.warnings.end());
    return result;
  });
}

Result<std::string> FeatureLog::ToLetor() const {
  return GuardResult<std::string>([&] { return rankex::ToLetor(table); });
}

Result<FeatureLogger> FeatureLogger::Make(const Profile& profile,
                                          const std::vector<std::string>& features) {
  return GuardResult<FeatureLogger>([&]() -> absl::StatusOr<FeatureLogger> {
    auto [handle, impl] = Access::Make<FeatureLogger>();
    RANKEX_ASSIGN_OR_RETURN(impl->logger,
                            rankex::FeatureLogger::Make(*Access::Of(profile).compiled, features));
    impl->profile = ToProfile(impl->logger.profile(), Access::Of(profile).threads);
    return handle;
  });
}

const Profile& FeatureLogger::profile() const { return impl_->profile.value(); }

Result<FeatureLog> FeatureLogger::Log(const Collection& collection,
                                      const LogOptions& options) const {
  return GuardResult<FeatureLog>([&]() -> absl::StatusOr<FeatureLog> {
    RANKEX_ASSIGN_OR_RETURN(const rankex::Collection matched, ToCollection(collection));
    FeatureLog log;
    RANKEX_ASSIGN_OR_RETURN(
        log.table, impl_->logger.Log(
                       matched, {options.hits, options.judged_only, Access::Of(profile()).threads,
                                 ToProgress(options.on_progress)}));
    log.warnings = Warnings(collection, matched, {{"", {profile()}}});
    log.warnings.insert(log.warnings.end(), impl_->logger.warnings().begin(),
                        impl_->logger.warnings().end());
    return log;
  });
}

Result<TestReport> RunTests(const std::vector<std::string>& paths, const TestOptions& options) {
  return GuardResult<TestReport>([&]() -> absl::StatusOr<TestReport> {
    TestRunner runner({.filter = options.filter,
                       .update_snapshots = options.update_snapshots,
                       .remembers = options.mutate,
                       .limits = ToLimits(options.limits)});
    TestReport report = {true, MakeSheet({"file", "line", "name", "failure", "seconds"})};
    std::set<std::string> warnings;
    for (const std::string& path : paths) {
      RANKEX_ASSIGN_OR_RETURN(const std::vector<std::string> files, FindTestFiles(path));
      for (const std::string& file : files) {
        for (const TestResult& result : runner.RunFile(file)) {
          AddRow(report.results,
                 {result.file, Count(result.line), result.name, result.failure, result.seconds});
          report.passed &= result.failure.empty();
          warnings.insert(result.warnings.begin(), result.warnings.end());
        }
      }
    }
    if (CountRows(report.results) == 0) return Invalid("there is no test to run");
    report.warnings.assign(warnings.begin(), warnings.end());
    if (!options.mutate || !report.passed) return report;
    RANKEX_ASSIGN_OR_RETURN(const Mutations mutations,
                            RunMutants(runner, ToProgress(options.on_progress)));
    report.mutants = mutations.ToSheet();
    return report;
  });
}

}  // namespace rankex::api
