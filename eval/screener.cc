#include "eval/screener.h"

#include <algorithm>
#include <bit>
#include <chrono>

#include "base/status.h"

namespace rankex {
namespace {

// A screen takes at least about half the time of the scores, so it can pay only if few are wanted.
constexpr size_t kDocumentsPerWanted = 4;
constexpr size_t kFewestDocuments = 48;

// The first call of each way finds cold caches, and so each gets two.
constexpr size_t kFirstTrials = 2;
constexpr size_t kCallsBetweenTrials = 128;

}  // namespace

void ChooseBest(absl::Span<const double> scores, size_t count, std::vector<uint32_t>& chosen) {
  const auto is_better = [&](uint32_t a, uint32_t b) { return scores[a] > scores[b]; };
  chosen.clear();
  double least = -INFINITY;
  for (uint32_t i = 0; i < scores.size(); ++i) {
    if (!(scores[i] > least) || scores[i] == INFINITY) continue;
    if (chosen.size() == count) {
      std::ranges::pop_heap(chosen, is_better);
      chosen.pop_back();
    }
    chosen.push_back(i);
    std::ranges::push_heap(chosen, is_better);
    if (chosen.size() == count) least = scores[chosen[0]];
  }
}

bool Screener::Trials::ChoosesScreen() {
  const size_t call = calls_++;
  if (call < 2 * kFirstTrials) return call < kFirstTrials;
  const bool is_trial = std::has_single_bit(call) || call % kCallsBetweenTrials == 0;
  return (times_[1] < times_[0]) != is_trial;
}

void Screener::Trials::Record(bool screened, double seconds_per_document) {
  // Other work on the machine only ever adds time, so a slow call counts for little.
  double& time = times_[screened ? 1 : 0];
  time = std::min(seconds_per_document, 1.1 * time);
}

absl::StatusOr<Screening> Screener::Score(Scorer& scorer, const Batch& batch, const Wanted& wanted,
                                          absl::Span<double> results) {
  const Screening plain = {.survivors = batch.count, .documents = batch.count};
  if (batch.count < kFewestDocuments || batch.count / kDocumentsPerWanted < wanted.best ||
      !scorer.HasScreen(batch)) {
    RANKEX_RETURN_IF_ERROR(scorer.Score(batch, results));
    return plain;
  }
  Trials& trials = trials_[std::min<size_t>(std::bit_width(batch.count) / 2, trials_.size() - 1)];
  const bool screens = is_insistent_ || trials.ChoosesScreen();
  const auto start = std::chrono::steady_clock::now();
  std::optional<Screening> screening;
  if (screens) {
    RANKEX_ASSIGN_OR_RETURN(screening, Screen(scorer, batch, wanted, results));
  }
  if (!screening) RANKEX_RETURN_IF_ERROR(scorer.Score(batch, results));
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  trials.Record(screens, spent.count() / static_cast<double>(batch.count));
  return screening.value_or(plain);
}

absl::StatusOr<std::optional<Screening>> Screener::Screen(Scorer& scorer, const Batch& batch,
                                                          const Wanted& wanted,
                                                          absl::Span<double> results) {
  lowest_.resize(batch.count);
  const absl::Status bounded = scorer.Bound(batch, absl::MakeSpan(lowest_), results);
  // Whether a limit on memory is met must not depend on the screen.
  if (absl::IsResourceExhausted(bounded)) return std::nullopt;
  RANKEX_RETURN_IF_ERROR(bounded);
  results = results.first(batch.count);

  // The lowest score among the likeliest documents is one that the best all reach.
  const size_t best = std::max<size_t>(wanted.best, 1);
  ChooseBest(results, best, chosen_);
  if (chosen_.size() < best) return std::nullopt;
  std::ranges::sort(chosen_);
  RANKEX_ASSIGN_OR_RETURN(bool holds, ScoreChosen(scorer, batch, results));
  if (!holds) return std::nullopt;
  Screening screening = {*std::ranges::min_element(scores_), best, batch.count};

  const double limit = wanted.limit.value_or(NAN);
  chosen_.clear();
  for (uint32_t i = 0; i < batch.count; ++i) {
    const bool is_ruled_out =
        results[i] < screening.cutoff && !(lowest_[i] <= limit && limit < results[i]);
    if (!is_ruled_out && results[i] != lowest_[i]) chosen_.push_back(i);
  }
  screening.survivors += chosen_.size();
  if (screening.survivors > batch.count / 2) return std::nullopt;
  RANKEX_ASSIGN_OR_RETURN(holds, ScoreChosen(scorer, batch, results));
  return holds ? std::optional(screening) : std::nullopt;
}

absl::StatusOr<bool> Screener::ScoreChosen(Scorer& scorer, const Batch& batch,
                                           absl::Span<double> results) {
  if (chosen_.empty()) return true;
  rows_.clear();
  for (const uint32_t i : chosen_) rows_.push_back(batch.rows != nullptr ? batch.rows[i] : i);
  const std::vector<Input>& inputs = scorer.program().document_inputs();
  views_.assign(batch.columns.begin(), batch.columns.end());
  pair_columns_.resize(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].stage != Stage::kPair) continue;
    Column& column = pair_columns_[i] = Column(inputs[i].type);
    for (const uint32_t position : chosen_) column.Append(views_[i], position);
    views_[i] = column.view();
  }
  scores_.resize(chosen_.size());
  RANKEX_RETURN_IF_ERROR(scorer.Score({views_, chosen_.size(), rows_.data(), batch.prepared},
                                      absl::MakeSpan(scores_)));
  // The bounds are proven, so this guards only against a fault in a kernel or in a processor.
  bool holds = true;
  for (size_t i = 0; i < chosen_.size(); ++i) {
    double& result = results[chosen_[i]];
    double& lowest = lowest_[chosen_[i]];
    if (!std::isnan(result) && !(lowest <= scores_[i] && scores_[i] <= result)) holds = false;
    result = lowest = scores_[i];
  }
  return holds;
}

}  // namespace rankex
