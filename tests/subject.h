// An expression under test, with random documents to run it on.

#ifndef RANKEX_TESTS_SUBJECT_H_
#define RANKEX_TESTS_SUBJECT_H_

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <string>
#include <vector>

#include "eval/scorer.h"
#include "expression/binder.h"
#include "expression/reference.h"

namespace rankex {

// Types by name. A name that starts with q belongs to the query, one that starts with c or w is a
// constant, one that starts with p belongs to the pair, and any other to the document.
using Types = std::map<std::string, std::string>;
Stage StageOf(const std::string& name);

// With `exact`, cells are small multiples of a half, on which sums do not depend on their order.
Tensor RandomTensor(const TensorType& type, std::mt19937& random, bool exact = false);

// The same with NaN in one cell, where there is one that can hold it.
Tensor WithNan(const Tensor& value, std::mt19937& random);

// Equal in type and labels, and in each cell to within `tolerance`, or that share of it beyond 1.
testing::AssertionResult Near(const Tensor& actual, const Tensor& expected, double tolerance);

class Subject {
 public:
  // Throws if the expression is invalid.
  Subject(const std::string& expression, const Types& types, size_t documents = 5,
          const CompileOptions& options = {});
  // With the inputs' values for each document given. Those not of the document are the first one's.
  Subject(const std::string& expression, const std::map<std::string, Stage>& stages,
          std::vector<InputValues> documents, const CompileOptions& options = {});

  const std::shared_ptr<const Program>& program() const { return program_; }
  int metric(const std::string& name) const { return program_->report()[name]; }
  // The kernels of a stage in order, without those that only copy or keep track of rows.
  std::vector<std::string> kernels(Stage stage) const;
  // The estimated operations for each document.
  double cost(Stage stage) const;

  const std::vector<Tensor>& query() const { return query_; }
  const std::vector<ColumnView>& columns() const { return views_; }

  // The values of these documents, or of all, from one call.
  std::vector<Tensor> Evaluate(const std::vector<uint32_t>& rows = {}, int threads = 1,
                               bool prepared = false) const;
  testing::AssertionResult MatchesReference(double tolerance = 1e-5) const;
  // Whether each document gets the same bits alone, among others, on two threads and prepared.
  testing::AssertionResult IsRepeatable() const;

 private:
  Graph graph_;
  NodeId root_ = kNoNode;
  std::shared_ptr<const Program> program_;
  std::vector<InputValues> documents_;
  std::vector<Tensor> query_;
  std::vector<Column> columns_;
  std::vector<ColumnView> views_;
};

}  // namespace rankex

#endif  // RANKEX_TESTS_SUBJECT_H_
