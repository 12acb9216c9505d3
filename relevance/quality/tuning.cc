#include "relevance/quality/tuning.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>

#include "base/status.h"
#include "base/thread_pool.h"
#include "relevance/quality/measurement.h"
#include "tensor/cells.h"

namespace rankex {
namespace {

constexpr size_t kMaxValues = size_t{1} << 28;  // Trials times topics.
// Beyond this, a topic's recording is made again in each round.
constexpr size_t kKeptBytes = size_t{2} << 30;
constexpr size_t kRounds = 5;
// How far from the best a round looks, as a share of each domain.
constexpr double kFirstRadius = 0.25;
constexpr double kRadiusDecay = 0.6;

class Tuner {
 public:
  Tuner(const Collection& collection, const TuneOptions& options, std::vector<Domain> domains,
        Replay& replay, Tuning& tuning)
      : collection_(collection),
        topics_(collection.topics()),
        options_(options),
        domains_(std::move(domains)),
        replay_(replay),
        tuning_(tuning),
        searches_(options.folds + 1),
        recordings_(topics_.size()) {}

  absl::Status Run() {
    AssignFolds();
    const bool tries_all = GridSize() <= options_.trials;
    const size_t per_round = tries_all ? 0 : options_.trials / 2 / (kRounds * searches_.size());
    total_ = topics_.size() * (per_round > 0 ? kRounds + 1 : 1);
    ProposeCurrent();
    tries_all ? ProposeGrid()
              : ProposeSpread(options_.trials - per_round * kRounds * searches_.size() -
                              tuning_.trials.size());
    RANKEX_RETURN_IF_ERROR(Evaluate());
    for (size_t round = 0; round < kRounds && per_round > 0; ++round) {
      for (size_t fold = 0; fold < searches_.size(); ++fold) {
        ProposeNearBest(fold, round, per_round);
      }
      RANKEX_RETURN_IF_ERROR(Evaluate());
    }
    Conclude();
    return absl::OkStatus();
  }

 private:
  // By id, so that the order of the file does not count.
  void AssignFolds() {
    std::vector<size_t> by_id(topics_.size());
    std::iota(by_id.begin(), by_id.end(), 0);
    std::ranges::sort(by_id, {}, [&](size_t i) -> const std::string& { return topics_[i].id; });
    const std::vector<size_t> order = Dice(options_.seed).Permutation(by_id.size());
    folds_.resize(by_id.size());
    for (size_t i = 0; i < by_id.size(); ++i) folds_[by_id[i]] = order[i] % options_.folds;
  }

  double GridSize() const {
    double size = 1;
    for (const Domain& domain : domains_)
      size *= domain.choices.empty() ? INFINITY : domain.choices.size();
    return size;
  }

  size_t TrialOf(const Setting& setting) {
    const auto [entry, is_new] = numbers_.try_emplace(setting, tuning_.trials.size());
    if (is_new) tuning_.trials.push_back(setting);
    return entry->second;
  }

  void ProposeToAll(const Setting& setting) {
    const size_t trial = TrialOf(setting);
    for (std::vector<size_t>& tried : searches_) tried.push_back(trial);
  }

  // It comes first, and so wins a tie.
  void ProposeCurrent() {
    Setting setting;
    for (size_t i = 0; i < domains_.size(); ++i) {
      setting.push_back(tuning_.knobs[i].value.value_or(NAN));
      if (!domains_[i].Contains(setting.back())) return;
    }
    ProposeToAll(setting);
  }

  void ProposeGrid() {
    for (size_t number = 0; number < GridSize(); ++number) {
      Setting setting;
      size_t rest = number;
      for (const Domain& domain : domains_) {
        setting.push_back(domain.choices[rest % domain.choices.size()]);
        rest /= domain.choices.size();
      }
      ProposeToAll(setting);
    }
  }

  // A Latin hypercube: each domain is cut into `count` parts, and each part is tried once.
  void ProposeSpread(size_t count) {
    Dice dice(options_.seed + 1);
    std::vector<Setting> settings(count);
    for (const Domain& domain : domains_) {
      const std::vector<size_t> parts = dice.Permutation(count);
      for (size_t i = 0; i < count; ++i)
        settings[i].push_back(domain.At((parts[i] + dice.Share()) / count));
    }
    for (const Setting& setting : settings) ProposeToAll(setting);
  }

  void ProposeNearBest(size_t fold, size_t round, size_t count) {
    Dice dice(options_.seed + 2 + round * searches_.size() + fold);
    const Setting best = tuning_.trials[Best(fold)];
    const double radius = kFirstRadius * std::pow(kRadiusDecay, round);
    for (size_t trial = 0; trial < count; ++trial) {
      Setting setting = best;
      // Among many knobs, a step along a few is more likely to lead upward.
      const size_t surely = dice.Below(best.size());
      for (size_t i = 0; i < best.size(); ++i) {
        if (i != surely && dice.Below(best.size()) >= 2) continue;
        const Domain& domain = domains_[i];
        const double reach =
            domain.choices.empty() ? radius : std::max(radius, 1.5 / domain.choices.size());
        setting[i] = domain.At(domain.ShareOf(best[i]) + reach * (2 * dice.Share() - 1));
      }
      searches_[fold].push_back(TrialOf(setting));
    }
  }

  // Of the trials that the search without this fold has made. The last leaves out none.
  size_t Best(size_t fold) const {
    size_t best = 0;
    double highest = -1;
    for (const size_t trial : searches_[fold]) {
      double sum = 0;
      for (size_t i = 0; i < topics_.size(); ++i) sum += folds_[i] == fold ? 0 : values_[trial][i];
      if (sum > highest) std::tie(best, highest) = std::pair(trial, sum);
    }
    return best;
  }

  // The trials that have no values yet.
  absl::Status Evaluate() {
    const size_t first = values_.size();
    values_.resize(tuning_.trials.size(), std::vector<double>(topics_.size()));
    RANKEX_RETURN_IF_ERROR(replay_.AddSettings(absl::MakeSpan(tuning_.trials).subspan(first)));
    next_topic_ = 0;
    RunInParallel(options_.threads, [&](size_t) {
      absl::Status status;
      try {
        status = EvaluateTopics(first);
      } catch (const std::exception& error) {
        status = absl::InternalError(error.what());
      }
      const std::lock_guard lock(mutex_);
      failure_.Update(status);
      if (!status.ok()) next_topic_ = topics_.size();
    });
    return failure_;
  }

  absl::Status EvaluateTopics(size_t first_trial) {
    const Metric& metric = options_.metric;
    const size_t hits = std::min(metric.cutoff, DefaultDepth({metric}));
    const absl::Span<const Setting> settings = absl::MakeSpan(tuning_.trials).subspan(first_trial);
    Replay::Player player(replay_, collection_);
    for (size_t i = next_topic_++; i < topics_.size(); i = next_topic_++) {
      std::optional<Recording>& recording = recordings_[i];
      const size_t bytes_before = recording ? recording->bytes() : 0;
      size_t trial = first_trial;
      RANKEX_RETURN_IF_ERROR(
          player.Play(topics_[i], hits, settings, recording, [&](absl::Span<const double> grades) {
            values_[trial++][i] = metric.Of(grades, topics_[i].judged);
          }));
      const std::lock_guard lock(mutex_);
      kept_bytes_ -= bytes_before;
      if (kept_bytes_ + recording->bytes() > kKeptBytes) recording.reset();
      if (recording) kept_bytes_ += recording->bytes();
      if (options_.on_progress) RANKEX_RETURN_IF_ERROR(options_.on_progress(++done_, total_));
    }
    return absl::OkStatus();
  }

  void Conclude() {
    for (const std::vector<double>& values : values_) tuning_.means.push_back(Mean(values));
    tuning_.best = std::ranges::max_element(tuning_.means) - tuning_.means.begin();
    for (size_t fold = 0; fold < options_.folds; ++fold) tuning_.chosen.push_back(Best(fold));
    for (size_t i = 0; i < topics_.size(); ++i) {
      tuning_.held_out.push_back(values_[tuning_.chosen[folds_[i]]][i]);
    }
    if (std::ranges::min(tuning_.means) == tuning_.means[tuning_.best] && values_.size() > 1) {
      tuning_.warnings.push_back(absl::StrCat("every trial gives the same ", tuning_.metric));
      return;
    }
    for (size_t i = 0; i < domains_.size(); ++i) {
      const Domain& domain = domains_[i];
      const double value = tuning_.trials[tuning_.best][i];
      if (!domain.choices.empty() || value == 0 || (value != domain.low && value != domain.high))
        continue;
      tuning_.warnings.push_back(
          absl::StrCat("the best ", tuning_.knobs[i].name, ", ", PrintNumber(value),
                       ", is at the end of its range; a wider one may do better"));
    }
  }

  const Collection& collection_;
  const std::vector<Topic>& topics_;
  const TuneOptions& options_;
  const std::vector<Domain> domains_;
  Replay& replay_;
  Tuning& tuning_;

  std::vector<size_t> folds_;                  // By topic.
  std::vector<std::vector<size_t>> searches_;  // By the fold that is left out: its trials.
  std::map<Setting, size_t> numbers_;
  std::vector<std::vector<double>> values_;  // By trial and topic.
  std::vector<std::optional<Recording>> recordings_;

  std::atomic<size_t> next_topic_ = 0;
  std::mutex mutex_;  // For the rest.
  absl::Status failure_;
  size_t kept_bytes_ = 0;
  size_t done_ = 0;
  size_t total_ = 0;
};

absl::Status CheckOptions(const TuneOptions& options, size_t topics) {
  if (options.parameters.empty()) return Invalid("name an input or a rank property to tune");
  if (options.trials == 0 || options.trials > kMaxValues / topics) {
    return Invalid("with ", topics, " queries, the number of trials must be from 1 to ",
                   kMaxValues / topics);
  }
  if (options.folds < 2) return Invalid("cross-validation takes at least 2 folds");
  if (options.folds > topics) {
    return Invalid(options.folds, " folds need as many judged queries, but there are ", topics);
  }
  return absl::OkStatus();
}

// What is pasted into the profile is only a default.
absl::Status WarnOfOverrides(const Collection& collection,
                             const std::shared_ptr<const CompiledProfile>& profile,
                             Tuning& tuning) {
  Ranker ranker(profile);
  for (const Knob& knob : tuning.knobs) {
    size_t count = 0;
    for (const Topic& topic : collection.topics()) {
      RANKEX_RETURN_IF_ERROR(topic.search(ranker, [&](Ranker&, const Search& search) {
        count += knob.is_property ? search.query.properties.count(knob.name)
                                  : search.query.inputs.count(InputOfKey(knob.name).value_or(""));
        return absl::OkStatus();
      }));
    }
    if (count == 0) continue;
    tuning.warnings.push_back(
        absl::StrCat(count, " of the queries set ", knob.name,
                     " themselves; the trials replace that, but a value in the profile will not"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Tuning> Tune(const Collection& collection,
                            const std::shared_ptr<const CompiledProfile>& profile,
                            const TuneOptions& options) {
  RANKEX_RETURN_IF_ERROR(CheckOptions(options, collection.topics().size()));
  Tuning tuning = {.metric = options.metric.name};
  std::vector<Domain> domains;
  for (const auto& [spelling, values] : options.parameters) {
    RANKEX_ASSIGN_OR_RETURN(const Knob knob, Knob::Find(*profile, spelling));
    if (std::ranges::count(tuning.knobs, knob.name, &Knob::name) > 0)
      return Invalid(knob.name, " is named twice");
    tuning.knobs.push_back(knob);
    const absl::StatusOr<Domain> domain = Domain::Parse(values);
    if (!domain.ok()) return At(spelling, domain.status());
    domains.push_back(*domain);
  }
  RANKEX_ASSIGN_OR_RETURN(Replay replay, Replay::Make(profile, tuning.knobs));
  RANKEX_ASSIGN_OR_RETURN(
      const Measurement now,
      Measure(collection, {{"", {profile}, options.threads}}, {{options.metric}}));
  tuning.before = now.standings[0].values[0];
  RANKEX_RETURN_IF_ERROR(WarnOfOverrides(collection, profile, tuning));
  RANKEX_RETURN_IF_ERROR(Tuner(collection, options, std::move(domains), replay, tuning).Run());
  return tuning;
}

}  // namespace rankex
