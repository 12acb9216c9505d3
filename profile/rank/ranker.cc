// The part of Ranker that orders hits: phases, their windows, rescaling and drop limits.

#include "profile/rank/ranker.h"

#include <algorithm>
#include <atomic>
#include <cfloat>
#include <chrono>
#include <cmath>
#include <numeric>

#include "base/status.h"

namespace rankex {
namespace {

// Of the values whose size is below `bound`.
struct Extent {
  explicit Extent(absl::Span<const double> values, double bound = INFINITY) {
    for (const double value : values) {
      if (!(std::abs(value) < bound)) continue;
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }

  bool empty() const { return low > high; }
  double width() const { return std::max(high - low, 1.0); }

  double low = INFINITY;
  double high = -INFINITY;
};

void NormalizeLinear(std::vector<double>& values) {
  // The bound keeps out the distance of a document that has no vector.
  const Extent extent(values, FLT_MAX);
  const bool is_spread = extent.high > extent.low;
  for (double& value : values) {
    value = is_spread ? (value - extent.low) / (extent.high - extent.low) : 0.5 + 0 * value;
  }
}

void RankReciprocally(double offset, std::vector<double>& values) {
  std::vector<uint32_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](uint32_t a, uint32_t b) {
    return values[a] > values[b] || (std::isnan(values[b]) && !std::isnan(values[a]));
  });
  for (size_t i = 0; i < order.size(); ++i) values[order[i]] = 1 / (offset + i + 1);
}

constexpr auto kIsBetter = [](const auto& a, const auto& b) {
  return a.score > b.score || (a.score == b.score && a.precedence < b.precedence);
};

}  // namespace

Ranker::Ranker(std::shared_ptr<const CompiledProfile> profile, int threads)
    : profile_(std::move(profile)), threads_(threads) {
  for (size_t part = 0; part < kPartCount; ++part) {
    runners_[part] = MakeRunner(profile_->part(part), part);
  }
}

absl::Status Ranker::Begin(const Search& search) {
  for (const uint32_t row : search.rows.value_or(absl::Span<const uint32_t>())) {
    if (row < search.documents.size()) continue;
    return Invalid("there is no row ", row, " among ", search.documents.size(), " documents");
  }
  if (search.supplied != nullptr && search.supplied->size() != search.size()) {
    return Invalid("features are supplied for ", search.supplied->size(),
                   " candidates, but there are ", search.size());
  }
  static std::atomic<uint64_t> searches;
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  matcher_.reset();
  selected_.reset();
  if (search.tree == nullptr) {
    RANKEX_ASSIGN_OR_RETURN(own_tree_,
                            profile_->bound().TreeOf(search.query, search.documents.stemming()));
  }
  search_ = &search;
  tree_ = search.tree != nullptr ? search.tree : &own_tree_;
  const auto measure = [this](const QueryNode& node, RowSpan rows) {
    return MeasureNeighbors(node, rows);
  };
  matcher_.emplace(tree_->root, search.documents, profile_->bound().rankings,
                   Matcher::Host{measure, search.interrupt, search.precedence});
  now_ = std::chrono::duration_cast<std::chrono::seconds>(now).count();
  seed_ = now.count() + searches.fetch_add(1, std::memory_order_relaxed);
  may_screen_ = false;
  ForgetScores();
  return absl::OkStatus();
}

void Ranker::ForgetScores() {
  for (std::vector<uint32_t>& window : windows_) window.clear();
  for (auto& places : places_) places.clear();
  second_scores_.clear();
  scored_.clear();
  screenings_ = {};
  unlisted_ = 0;
  sure_.clear();
  was_misled_ = false;
}

absl::Status Ranker::Score(const Search& search, absl::Span<double> scores) {
  const TensorType& type = profile_->part(kFirstPhase).program->output_types()[0];
  if (!type.is_scalar()) return Invalid("a score must be a number, not ", type.ToString());
  if (scores.size() != search.size()) {
    return Invalid("there is room for ", scores.size(), " scores, not ", search.size());
  }
  RANKEX_RETURN_IF_ERROR(Begin(search));
  return RunScores(runners_[kFirstPhase], std::nullopt, scores);
}

absl::StatusOr<Column> Ranker::Evaluate(const Search& search) {
  RANKEX_RETURN_IF_ERROR(Begin(search));
  RANKEX_ASSIGN_OR_RETURN(std::vector<Column> columns, Run(runners_[kFirstPhase], std::nullopt));
  return std::move(columns[0]);
}

inline Ranker::Scored Ranker::ToScored(double score, uint32_t position) const {
  const absl::Span<const uint32_t> precedence = search_->precedence;
  return {Sanitize(score), position,
          precedence.empty() ? position : precedence[search_->row(position)]};
}

absl::StatusOr<Ranking> Ranker::Rank(const Search& search) {
  const TensorType& type = profile_->part(kFirstPhase).program->output_types()[0];
  if (!type.is_scalar()) return Invalid("a score must be a number, not ", type.ToString());
  RANKEX_RETURN_IF_ERROR(Begin(search));
  RANKEX_RETURN_IF_ERROR(Select());
  may_screen_ = search.wants_page_only && tree_->order.empty();
  RANKEX_ASSIGN_OR_RETURN(Ranking ranking, RunPhases());
  if (was_misled_) {
    may_screen_ = false;
    ForgetScores();
    RANKEX_ASSIGN_OR_RETURN(ranking, RunPhases());
  }
  if (!search.with_features) return ranking;
  RANKEX_RETURN_IF_ERROR(AddFeatures(kMatchFeatures, &Hit::match_features, ranking));
  RANKEX_RETURN_IF_ERROR(AddFeatures(kSummaryFeatures, &Hit::summary_features, ranking));
  return ranking;
}

absl::StatusOr<Ranking> Ranker::RunPhases() {
  const size_t matched = selected_ ? selected_->size() : search_->size();
  first_scores_.resize(matched);
  RANKEX_RETURN_IF_ERROR(ScorePhase(kFirstPhase, selected_ ? Positions(*selected_) : std::nullopt,
                                    absl::MakeSpan(first_scores_)));
  ListHits();
  Drop(kFirstPhase);
  if (NeedsScores()) {
    RANKEX_RETURN_IF_ERROR(Rerank(kSecondPhase));
    RANKEX_RETURN_IF_ERROR(Rerank(kGlobalPhase));
  } else {
    for (Scored& hit : scored_) hit.score = 0;
  }
  Ranking ranking = Page();
  ranking.matched = matched;
  return ranking;
}

// Of the hits that cannot be wanted, the best stands for all, and wins every tie.
void Ranker::ListHits() {
  const size_t count = first_scores_.size();
  const auto position = [&](uint32_t i) { return selected_ ? (*selected_)[i] : i; };
  const double cutoff = FirstPhaseCutoff();
  const double limit = profile_->DropLimit(kFirstPhase, search_->query).value_or(NAN);
  Scored rest = {-INFINITY};
  size_t others = 0;
  first_max_ = -INFINITY;
  if (cutoff == -INFINITY) scored_.reserve(count);
  for (uint32_t i = 0; i < count; ++i) {
    const double score = Sanitize(first_scores_[i]);
    if (score >= cutoff) {
      scored_.push_back(ToScored(score, position(i)));
      first_max_ = std::max(first_max_, score);
    } else if (!(score <= limit) && (others++ == 0 || score > rest.score)) {
      rest = {score, position(i)};
    }
  }
  if (cutoff == -INFINITY) return;
  sure_.clear();
  for (const Scored& hit : scored_) sure_.push_back(hit.position);
  if (others == 0) return;
  scored_.push_back(rest);
  unlisted_ = others - 1;
}

absl::StatusOr<Ranking> Ranker::RankGlobally(const Search& search,
                                             absl::Span<const double> scores) {
  RANKEX_RETURN_IF_ERROR(Begin(search));
  for (uint32_t position = 0; position < search.size(); ++position) {
    scored_.push_back(ToScored(scores[position], position));
  }
  RANKEX_RETURN_IF_ERROR(Rerank(kGlobalPhase));
  return Page();
}

Ranking Ranker::Page() {
  const size_t begin = std::min(search_->query.offset, scored_.size());
  const size_t end = begin + std::min(search_->query.hits, scored_.size() - begin);
  const bool is_sorted = !tree_->order.empty();
  std::vector<std::string> sort_bytes;
  is_sorted ? void(sort_bytes = SortByKeys(end)) : SortBest(end);
  CheckScreens(end);
  Ranking ranking = {.total = scored_.size() + unlisted_};
  ranking.hits.reserve(end - begin);
  for (size_t i = begin; i < end; ++i) {
    ranking.hits.push_back(
        {scored_[i].position, search_->row(scored_[i].position), scored_[i].score});
    if (is_sorted) ranking.hits.back().sort_bytes = std::move(sort_bytes[i]);
  }
  return ranking;
}

void Ranker::SortBest(size_t count) {
  const auto middle = scored_.begin() + count;
  // A heap wins while most hits fail one comparison with its top.
  if (count * 64 < scored_.size()) {
    return std::partial_sort(scored_.begin(), middle, scored_.end(), kIsBetter);
  }
  std::nth_element(scored_.begin(), middle, scored_.end(), kIsBetter);
  std::sort(scored_.begin(), middle, kIsBetter);
}

void Ranker::Drop(Phase phase) {
  const std::optional<double> limit = profile_->DropLimit(phase, search_->query);
  if (limit) std::erase_if(scored_, [at = *limit](const Scored& hit) { return hit.score <= at; });
}

absl::Status Ranker::Rerank(Phase phase) {
  const size_t count = std::min(profile_->RerankCount(phase, search_->query), scored_.size());
  if (count == 0 || phase > search_->last_phase) return absl::OkStatus();
  SortBest(count);
  CheckScreens(count);
  if (was_misled_) return absl::OkStatus();
  std::vector<uint32_t>& window = windows_[phase];
  old_scores_[phase].clear();
  for (size_t i = 0; i < count; ++i) {
    window.push_back(scored_[i].position);
    places_[phase][scored_[i].position] = i;
    old_scores_[phase].push_back(scored_[i].score);
  }
  if (phase == kGlobalPhase) RANKEX_RETURN_IF_ERROR(Normalize());
  std::vector<double> scores(count);
  RANKEX_RETURN_IF_ERROR(ScorePhase(phase, window, absl::MakeSpan(scores)));
  const Screening& screening = screenings_[phase];
  for (size_t i = 0; i < count; ++i) {
    if (phase == kSecondPhase && !(scores[i] < screening.cutoff))
      second_scores_[window[i]] = scores[i];
    scored_[i].score = Sanitize(scores[i]);
  }

  // The other hits move down far enough to stay below those that were reranked.
  const Extent before(old_scores_[phase]);
  const Extent after(scores);
  if (screening.is_screened()) {
    // Where they would go is not known, but it is no higher than this.
    for (size_t i = count; i < scored_.size(); ++i) scored_[i].score = after.low;
  } else if (!before.empty() && !after.empty() && before.low > after.low) {
    const double scale = after.width() / before.width();
    for (size_t i = count; i < scored_.size(); ++i) {
      scored_[i].score = Sanitize(after.low + (scored_[i].score - before.low) * scale);
    }
  }
  Drop(phase);
  return absl::OkStatus();
}

absl::Status Ranker::Normalize() {
  const std::vector<Normalizer>& normalizers = profile_->bound().normalizers;
  if (normalizers.empty()) return absl::OkStatus();
  const std::vector<uint32_t>& window = windows_[kNormalizers] = windows_[kGlobalPhase];
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Column> operands, Run(runners_[kNormalizers], window));
  normalized_.resize(normalizers.size());
  for (size_t i = 0; i < normalizers.size(); ++i) {
    const auto* values = static_cast<const double*>(operands[i].view().cells);
    normalized_[i].assign(values, values + window.size());
    const std::optional<double> offset = normalizers[i].rank_offset;
    offset ? RankReciprocally(*offset, normalized_[i]) : NormalizeLinear(normalized_[i]);
  }
  return absl::OkStatus();
}

absl::Status Ranker::AddFeatures(Part part, std::vector<Tensor> Hit::*list, Ranking& ranking) {
  if (runners_[part].scorer == nullptr || ranking.hits.empty()) return absl::OkStatus();
  for (const Hit& hit : ranking.hits) windows_[part].push_back(hit.position);
  RANKEX_ASSIGN_OR_RETURN(const std::vector<Column> columns, Run(runners_[part], windows_[part]));
  for (size_t i = 0; i < ranking.hits.size(); ++i) {
    for (const Column& column : columns) (ranking.hits[i].*list).push_back(column.Get(i));
  }
  return absl::OkStatus();
}

std::vector<uint32_t> Ranker::Window(size_t part) const {
  if (part != kFirstPhase) return windows_[part];
  if (selected_) return *selected_;
  std::vector<uint32_t> all(search_->size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::optional<std::pair<double, size_t>> Ranker::Outcome(uint32_t position) const {
  const auto own = std::find_if(scored_.begin(), scored_.end(),
                                [&](const Scored& hit) { return hit.position == position; });
  if (own == scored_.end()) return std::nullopt;
  const size_t better = std::count_if(scored_.begin(), scored_.end(),
                                      [&](const Scored& hit) { return kIsBetter(hit, *own); });
  return std::pair(own->score, better + 1);
}

}  // namespace rankex
