// Runs the phases of a profile over documents:
//
//   Ranker ranker(profile);
//   RANKEX_ASSIGN_OR_RETURN(const Ranking ranking, ranker.Rank({documents, query}));

#ifndef RANKEX_PROFILE_RANK_RANKER_H_
#define RANKEX_PROFILE_RANK_RANKER_H_

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "eval/screener.h"
#include "profile/compiled_profile.h"

namespace rankex {

// The document stage of one profile's phases, done beforehand for one set of documents.
struct PreparedPhases {
  std::shared_ptr<const CompiledProfile> profile;
  std::array<std::optional<Prepared>, kPartCount> parts;
};

// As in Vespa, a score that is not finite ranks last.
inline double Sanitize(double score) { return std::isfinite(score) ? score : -INFINITY; }

// One query over some documents. All that it refers to must last while the ranker works on it.
struct Search {
  const Documents& documents;
  const Query& query;
  // The candidates, each known by its position among them; by default all the rows. Rank() lets the
  // query select among those of a collection, and takes any others as they are.
  std::optional<absl::Span<const uint32_t>> rows;
  // Features for this query, with a row for each candidate. They win over the documents' own.
  const Documents* supplied = nullptr;
  const PreparedPhases* prepared = nullptr;
  // Called now and then, from any of the threads. An error from it ends the search.
  std::function<absl::Status()> interrupt;
  // Passed on to the features that the host computes.
  const void* host = nullptr;
  // A shard stops before the global phase.
  Phase last_phase = kGlobalPhase;
  bool with_features = true;
  // Instead of the query's own.
  const QueryTree* tree = nullptr;
  // By row. If it is given, the lower wins every tie, and not the earlier candidate.
  absl::Span<const uint32_t> precedence;
  // Whether the ranker will be asked nothing about the scores of other hits than the page's, so
  // that phases may screen them out.
  bool wants_page_only = false;

  size_t size() const { return rows ? rows->size() : documents.size(); }
  bool Supplies(absl::string_view feature) const {
    return (supplied != nullptr && supplied->FindColumn(feature) != nullptr) ||
           documents.FindColumn(feature) != nullptr;
  }
  uint32_t row(uint32_t position) const { return rows ? (*rows)[position] : position; }
};

struct Hit {
  uint32_t position = 0;
  uint32_t row = 0;
  double score = 0;
  // In the order of the profile's lists.
  std::vector<Tensor> match_features;
  std::vector<Tensor> summary_features;
  std::string sort_bytes;  // Under `order by`.
};

struct Ranking {
  size_t matched = 0;     // The candidates that the query selects.
  size_t total = 0;       // Those among them that no drop limit removed.
  std::vector<Hit> hits;  // Best first; of equal scores, the earlier candidate.
};

// Holds the memory that queries reuse. One ranker serves one caller at a time.
class Ranker {
 public:
  explicit Ranker(std::shared_ptr<const CompiledProfile> profile, int threads = 1);
  Ranker(const Ranker&) = delete;

  const CompiledProfile& profile() const { return *profile_; }

  absl::StatusOr<Ranking> Rank(const Search& search);
  // The global phase alone, for candidates whom the earlier phases left with these scores. What it
  // reads of those phases, such as firstPhase, must be supplied. The hits have no features.
  absl::StatusOr<Ranking> RankGlobally(const Search& search, absl::Span<const double> scores);
  // The first phase's expression alone, for each candidate: as numbers, or as values of any type.
  absl::Status Score(const Search& search, absl::Span<double> scores);
  absl::StatusOr<Column> Evaluate(const Search& search);

  // Keeps at most `budget_bytes` for each of the phases up to `last`.
  absl::StatusOr<PreparedPhases> Prepare(const Documents& documents, Phase last = kGlobalPhase,
                                         size_t budget_bytes = SIZE_MAX);

  // These tell about the last search, which must still exist.
  //
  Phase last_phase() const { return search_->last_phase; }
  QueryContext context() {
    return {search_->documents, search_->query, *tree_, *matcher_, search_->host, now_, seed_};
  }
  const Search& search() const { return *search_; }
  // Whether the query matches a candidate, or was not asked.
  bool Selects(uint32_t position) const {
    return !selected_ || std::ranges::binary_search(*selected_, position);
  }
  // The candidates for which a part of the profile ran.
  std::vector<uint32_t> Window(size_t part) const;
  // A candidate's final score and place from 1; nothing if it was dropped.
  std::optional<std::pair<double, size_t>> Outcome(uint32_t position) const;
  // Other values of the profile, a column for each, with a row for each of `positions`.
  absl::StatusOr<std::vector<Column>> Inspect(absl::Span<const NodeId> values,
                                              absl::Span<const uint32_t> positions);
  absl::StatusOr<std::vector<Column>> Inspect(const Evaluation& values,
                                              absl::Span<const uint32_t> positions);

  // The scorer of a part that the profile has, to time its steps.
  Scorer& scorer(size_t part) { return *runners_[part].scorer; }
  Screener& screener(size_t part) { return runners_[part].screener; }
  const Screening& screening(Phase phase) const { return screenings_[phase]; }

 private:
  struct Scored {
    double score;
    uint32_t position;
    uint32_t precedence;
  };
  // Candidates by position; nothing for all of them.
  using Positions = std::optional<absl::Span<const uint32_t>>;

  // A program, and the buffers from which it reads a batch.
  struct Runner {
    const Evaluation* evaluation = nullptr;
    std::unique_ptr<Scorer> scorer;
    size_t part = kPartCount;
    Screener screener;
    std::vector<uint32_t> rows;
    std::vector<Column> made;
    std::vector<ColumnView> views;
  };

  Runner MakeRunner(const Evaluation& evaluation, size_t part) const;
  absl::Status Begin(const Search& search);
  absl::Status SetQuery(Runner& runner);
  absl::StatusOr<Batch> MakeBatch(Runner& runner, Positions positions);
  absl::StatusOr<ColumnView> DocumentColumn(const Documents& documents, const Input& input);
  absl::StatusOr<ColumnView> PairColumn(Runner& runner, size_t input, Positions positions);
  absl::Status AppendScores(const InputSource& source, size_t part,
                            absl::Span<const uint32_t> positions, Column& column);
  absl::StatusOr<std::vector<Column>> Run(Runner& runner, Positions positions);
  absl::Status RunScores(Runner& runner, Positions positions, absl::Span<double> scores);

  // The same for a phase, which may leave bounds in place of the scores that cannot matter.
  absl::Status ScorePhase(Phase phase, Positions positions, absl::Span<double> scores);
  std::optional<Wanted> WantedOf(Phase phase, size_t count) const;
  // A score that all the wanted hits reach, and from which on scores are exact; or -infinity.
  double FirstPhaseCutoff() const;
  void CheckScreens(size_t best);

  absl::StatusOr<Ranking> RunPhases();
  void ForgetScores();
  void ListHits();
  Scored ToScored(double score, uint32_t position) const;
  void SortBest(size_t count);
  Ranking Page();
  absl::Status Rerank(Phase phase);
  absl::Status Normalize();
  void Drop(Phase phase);
  absl::Status AddFeatures(Part part, std::vector<Tensor> Hit::*list, Ranking& ranking);
  absl::Status Select();
  absl::StatusOr<std::vector<double>> MeasureNeighbors(const QueryNode& search, RowSpan rows);
  absl::Status ReadMatches(Runner& runner, absl::Span<const size_t> inputs);
  bool NeedsScores() const;
  std::vector<std::string> SortByKeys(size_t count);

  std::shared_ptr<const CompiledProfile> profile_;
  int threads_;
  std::array<Runner, kPartCount> runners_;
  std::vector<double> ones_;

  const Search* search_ = nullptr;
  QueryTree own_tree_;
  const QueryTree* tree_ = nullptr;
  std::optional<Matcher> matcher_;
  std::optional<RowList> selected_;
  // For each field of vectors that a query has searched, a ranker of the distance to them.
  std::map<const Field*, std::unique_ptr<Ranker>> measurers_;
  double now_ = 0;
  uint64_t seed_ = 0;
  std::vector<double> first_scores_;
  double first_max_ = 0;
  std::vector<Scored> scored_;
  std::array<std::vector<uint32_t>, kPartCount> windows_;
  // For the later phases: each candidate's place in the window, and the window's scores before.
  std::array<absl::flat_hash_map<uint32_t, uint32_t>, kPhaseCount> places_;
  std::array<std::vector<double>, kPhaseCount> old_scores_;
  absl::flat_hash_map<uint32_t, double> second_scores_;
  std::vector<std::vector<double>> normalized_;

  bool may_screen_ = false;
  std::array<Screening, kPhaseCount> screenings_;
  // Once a phase has screened, the hits whose scores are sure to be exact, sorted by position.
  std::vector<uint32_t> sure_;
  size_t unlisted_ = 0;      // The hits that count, but are not in `scored_`.
  bool was_misled_ = false;  // Whether another hit has reached a window or the page.
};

}  // namespace rankex

#endif  // RANKEX_PROFILE_RANK_RANKER_H_
