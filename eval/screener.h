// Finds the best scores of a batch exactly, without computing the others: a program's screen bounds
// every score, and only the documents that may be among the best are scored.

#ifndef RANKEX_EVAL_SCREENER_H_
#define RANKEX_EVAL_SCREENER_H_

#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "eval/scorer.h"

namespace rankex {

// Chooses the places of the `count` highest finite scores, of which the first is the lowest. If
// there are fewer, it chooses them all. `count` is positive.
void ChooseBest(absl::Span<const double> scores, size_t count, std::vector<uint32_t>& chosen);

struct Wanted {
  size_t best = 0;
  // If given, each result is above this just if its score is.
  std::optional<double> limit;
};

struct Screening {
  bool is_screened() const { return cutoff > -INFINITY; }

  // Finite results from this on are scores, and there are at least as many as were wanted. The
  // finite ones below it may be upper bounds on finite scores.
  double cutoff = -INFINITY;
  size_t survivors = 0;  // The documents that were scored.
  size_t documents = 0;
};

// Holds the memory that queries reuse, and what it has learnt of one scorer's speed.
class Screener {
 public:
  // As Scorer::Score(), which is all that it does where a screen would not pay.
  absl::StatusOr<Screening> Score(Scorer& scorer, const Batch& batch, const Wanted& wanted,
                                  absl::Span<double> results);

  // While this is on, it screens whenever it can.
  void set_insistent(bool on) { is_insistent_ = on; }

 private:
  // Whether a screen pays depends on the processor and on the documents: on their near ties, and on
  // the zeros that exact products skip. So both ways are timed, and the slower tried now and then.
  class Trials {
   public:
    bool ChoosesScreen();
    void Record(bool screened, double seconds_per_document);

   private:
    size_t calls_ = 0;
    std::array<double, 2> times_ = {INFINITY, INFINITY};
  };

  // Nothing if it gives up.
  absl::StatusOr<std::optional<Screening>> Screen(Scorer& scorer, const Batch& batch,
                                                  const Wanted& wanted, absl::Span<double> results);
  // Replaces the chosen documents' bounds by their scores. False if one was out of its bounds.
  absl::StatusOr<bool> ScoreChosen(Scorer& scorer, const Batch& batch, absl::Span<double> results);

  bool is_insistent_ = false;
  std::array<Trials, 17> trials_;  // By the batch's size, in powers of four.
  std::vector<double> lowest_;
  std::vector<uint32_t> chosen_;  // Positions in the batch.
  std::vector<uint32_t> rows_;
  std::vector<double> scores_;
  std::vector<Column> pair_columns_;
  std::vector<ColumnView> views_;
};

}  // namespace rankex

#endif  // RANKEX_EVAL_SCREENER_H_
