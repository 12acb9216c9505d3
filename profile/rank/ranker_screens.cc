// The part of Ranker that lets a phase screen its hits.
//
// A hit that is screened out goes on with an upper bound in place of its score. Whatever the later
// phases do to the scores outside their windows keeps them in order, so it stays an upper bound.
// If no such hit reaches a window or the page even so, then none would have with its true score.

#include <algorithm>
#include <cmath>

#include "base/status.h"
#include "profile/rank/ranker.h"

namespace rankex {

std::optional<Wanted> Ranker::WantedOf(Phase phase, size_t count) const {
  const Query& query = search_->query;
  if (!may_screen_ || !runners_[phase].evaluation->check_messages.empty()) return std::nullopt;
  Wanted wanted = {std::min(query.offset, count) + std::min(query.hits, count),
                   profile_->DropLimit(phase, query)};
  // A drop limit on rescaled scores takes every score to tell the total.
  if (wanted.limit && count < scored_.size() + unlisted_) return std::nullopt;
  for (const Phase later : {kSecondPhase, kGlobalPhase}) {
    if (later <= phase || later > search_->last_phase) continue;
    if (profile_->DropLimit(later, query)) return std::nullopt;
    wanted.best = std::max(wanted.best, profile_->RerankCount(later, query));
  }
  return wanted;
}

absl::Status Ranker::ScorePhase(Phase phase, Positions positions, absl::Span<double> scores) {
  Runner& runner = runners_[phase];
  const std::optional<Wanted> wanted = WantedOf(phase, scores.size());
  if (!wanted) return RunScores(runner, positions, scores);
  RANKEX_ASSIGN_OR_RETURN(const Batch batch, MakeBatch(runner, positions));
  Screening& screening = screenings_[phase];
  RANKEX_ASSIGN_OR_RETURN(screening, runner.screener.Score(*runner.scorer, batch, *wanted, scores));
  if (phase == kFirstPhase || !screening.is_screened()) return absl::OkStatus();
  sure_.clear();
  for (uint32_t i = 0; i < scores.size(); ++i) {
    if (scores[i] >= screening.cutoff) sure_.push_back((*positions)[i]);
  }
  std::ranges::sort(sure_);
  return absl::OkStatus();
}

double Ranker::FirstPhaseCutoff() const {
  if (screenings_[kFirstPhase].is_screened()) return screenings_[kFirstPhase].cutoff;
  const std::optional<Wanted> wanted = WantedOf(kFirstPhase, first_scores_.size());
  if (!wanted || wanted->best >= first_scores_.size() / 4) return -INFINITY;
  const size_t count = std::max<size_t>(wanted->best, 1);
  std::vector<uint32_t> best;
  ChooseBest(first_scores_, count, best);
  return best.size() == count ? first_scores_[best[0]] : -INFINITY;
}

// It takes a later phase that gives NaN, or that rescales so far that different scores tie.
void Ranker::CheckScreens(size_t best) {
  for (size_t i = 0; i < best && !sure_.empty(); ++i) {
    if (!std::ranges::binary_search(sure_, scored_[i].position)) was_misled_ = true;
  }
}

}  // namespace rankex
