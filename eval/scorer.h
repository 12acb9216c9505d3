// Runs a program over columns of documents:
//
//   Scorer scorer(program);
//   RANKEX_RETURN_IF_ERROR(scorer.SetQuery({reader}));
//   RANKEX_RETURN_IF_ERROR(scorer.Score({.columns = columns, .count = n}, scores));

#ifndef RANKEX_EVAL_SCORER_H_
#define RANKEX_EVAL_SCORER_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "eval/program.h"
#include "tensor/column.h"

namespace rankex {

// The results of one program's document stage, kept for a set of documents so that queries can skip
// that work. Scores are the same with it as without.
class Prepared {
 public:
  struct Columns;
  explicit Prepared(std::shared_ptr<const Columns> columns) : columns_(std::move(columns)) {}

  size_t bytes() const;
  const Columns& columns() const { return *columns_; }

 private:
  std::shared_ptr<const Columns> columns_;
};

// The documents to score.
struct Batch {
  // One for each of the program's document_inputs(). An input of the document stage is indexed by
  // row; one of the pair stage, being made for this query, by position in the batch.
  absl::Span<const ColumnView> columns;
  size_t count = 0;
  // The row of each of the `count` documents; null means 0, 1, 2 and so on.
  const uint32_t* rows = nullptr;
  // If given, made by the same program from the same columns.
  const Prepared* prepared = nullptr;
};

// The state of one query, and scratch memory that later queries reuse: once that is warm, Score()
// allocates nothing. One scorer serves one caller at a time.
class Scorer {
 public:
  // With several threads, each call divides its documents among them.
  explicit Scorer(std::shared_ptr<const Program> program, int threads = 1);
  Scorer(Scorer&&) noexcept;
  Scorer& operator=(Scorer&&) noexcept;
  ~Scorer();

  const Program& program() const;

  // Runs the query stage. Takes one value of the declared type for each of query_inputs(); call it
  // even if there are none.
  absl::Status SetQuery(absl::Span<const Tensor> values);

  // The first output, which must be a scalar, for each document of the batch.
  absl::Status Score(const Batch& batch, absl::Span<double> scores);

  // Whether the program has a screen that takes less work for this batch than its scores do.
  bool HasScreen(const Batch& batch) const;
  // Runs that screen. Each score is within its two bounds, which are finite; or else both are NaN.
  absl::Status Bound(const Batch& batch, absl::Span<double> lowest, absl::Span<double> highest);

  // Every output, as a column with a row for each document of the batch.
  absl::StatusOr<std::vector<Column>> Evaluate(const Batch& batch);

  // Runs the document stage on rows 0 to count - 1; it needs no query and no pair inputs. Keeps
  // only values that cost more to compute than to read back, best first, within the budget.
  absl::StatusOr<Prepared> Prepare(absl::Span<const ColumnView> columns, size_t count,
                                   size_t budget_bytes = SIZE_MAX);

  // `check` is called between blocks, from any of the threads. An error from it ends the call.
  void set_interrupt(std::function<absl::Status()> check);

  // While this is on, the time in each of program().steps() and then screen_steps() adds up in
  // step_nanoseconds().
  void set_timing(bool on);
  std::vector<double> step_nanoseconds() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Every output for one query and one document, whose inputs are given by name.
absl::StatusOr<std::vector<Tensor>> EvaluateOnce(
    std::shared_ptr<const Program> program, const absl::flat_hash_map<std::string, Tensor>& inputs);

}  // namespace rankex

#endif  // RANKEX_EVAL_SCORER_H_
