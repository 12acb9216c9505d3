// Judging rank profiles: measuring, tuning, logging features, testing and explaining.
// docs/quality.md says what the figures mean.
//
//   const Judgments judgments = Judgments::Read("qrels.tsv").value();
//   const Collection collection = {documents, AddressesOf(queries), &judgments};
//   std::cout << Measure(collection, {{"old", {old}}, {"new", {changed}}}).value().text;

#ifndef RANKEX_RELEVANCE_H_
#define RANKEX_RELEVANCE_H_

#include <rankex/rankex.h>

#pragma GCC visibility push(default)

namespace rankex::api {

// Named columns of one length, as a data frame has them. NaN is a missing number.
using TableColumn =
    std::variant<std::vector<std::string>, std::vector<double>, std::vector<int64_t>>;
using Table = std::vector<std::pair<std::string, TableColumn>>;

// Text that a spreadsheet would take for a formula gets an apostrophe before it.
std::string ToCsv(const Table& table);

// Told how much of a long job is done, by one thread at a time. False ends the job with kCancelled.
using OnProgress = std::function<bool(size_t done, size_t total)>;

// How relevant some documents are to some queries. A document is named by its id, or by the key
// that ends it.
class Judgments {
 public:
  // TREC's form, or a table with a header, such as BEIR's.
  static Result<Judgments> Read(const std::string& path);
  static Result<Judgments> FromColumns(std::span<const std::string> queries,
                                       std::span<const std::string> documents,
                                       std::span<const double> grades);

  std::optional<double> Grade(const std::string& query, const std::string& document_id) const;

 private:
  friend struct Access;
  struct Impl;
  Judgments() = default;
  std::shared_ptr<const Impl> impl_;
};

// What profiles are judged on. Only the queries that have judgments are ranked, and of equal scores
// the document with the greater key comes first, as in trec_eval.
struct Collection {
  const Documents& documents;
  // One without an id is known by its number, from 1.
  std::vector<const Query*> queries;
  const Judgments* judgments = nullptr;  // Only logging can do without.
};

inline std::vector<const Query*> AddressesOf(const std::vector<Query>& queries) {
  std::vector<const Query*> addresses;
  addresses.reserve(queries.size());
  for (const Query& query : queries) addresses.push_back(&query);
  return addresses;
}

struct Contender {
  std::string name;
  std::vector<Profile> profiles;  // One for all the queries, or one for each.
};

struct MeasureOptions {
  // As ir_measures spells them; by default nDCG@10, RR@10, AP, P@10, R@100 and Judged@10.
  std::vector<std::string> metrics;
  // The length of each ranking; by default 1,000, or the deepest cutoff if that is more.
  size_t hits = 0;
  // Other values of rerank-count to tell the recall of.
  std::vector<size_t> windows;
  bool keep_hits = false;
  bool write_runs = false;
  OnProgress on_progress;
};

struct Measurement {
  // What `rankex measure` prints.
  std::string text;
  std::string json;
  std::string summary;  // The start of the text, with only the means.

  Table means;        // A row for each contender, and a column for each metric.
  Table values;       // The same for each contender and query.
  Table comparisons;  // With the first contender, for each metric.
  Table losses;       // The queries that lost by the first metric, most first.
  Table windows;
  Table hits;                     // With `keep_hits`.
  std::vector<std::string> runs;  // With `write_runs`: each contender's, in TREC's form.
  std::vector<std::string> warnings;
};

Result<Measurement> Measure(const Collection& collection, const std::vector<Contender>& contenders,
                            const MeasureOptions& options = {});

struct TuneOptions {
  // Each an input or a rank property, and its values: "0..10", "0.01..100 log", "1..50 whole" or
  // "1, 2, 5".
  std::vector<std::pair<std::string, std::string>> parameters;
  std::string metric = "nDCG@10";
  size_t trials = 1000;
  size_t folds = 5;
  uint64_t seed = 0;
  OnProgress on_progress;
};

struct Tuning {
  // What `rankex tune` prints.
  std::string text;
  std::string json;

  std::vector<std::pair<std::string, double>> best;
  std::string lines;  // Those values, to paste into the profile.
  // The metric's mean: as the profile is, and with each query under values chosen without it.
  double before = 0;
  double held_out = 0;
  Table trials;
  Table queries;
  std::vector<std::string> warnings;
};

// The profile's threads share the queries.
Result<Tuning> Tune(const Collection& collection, const Profile& profile,
                    const TuneOptions& options);

struct LogOptions {
  size_t hits = 100;
  bool judged_only = false;  // Otherwise a hit without a judgment has the grade 0.
  OnProgress on_progress;
};

struct FeatureLog {
  // `GRADE qid:GROUP 1:VALUE ...`, under a comment with the features' names.
  Result<std::string> ToLetor() const;

  // The columns query_id, doc_id, group (the query's number from 1) and grade, and then the
  // features, under names that xgboost() and lightgbm() read back.
  Table table;
  std::vector<std::string> warnings;
};

// Gives the features of each query's best hits, to train a model on.
class FeatureLogger {
 public:
  // `features` are features, functions or expressions; by default those that the profile lists.
  static Result<FeatureLogger> Make(const Profile& profile,
                                    const std::vector<std::string>& features = {});

  // It ranks as the given one does. Read the documents for it.
  const Profile& profile() const;
  Result<FeatureLog> Log(const Collection& collection, const LogOptions& options = {}) const;

 private:
  friend struct Access;
  struct Impl;
  FeatureLogger() = default;
  std::shared_ptr<const Impl> impl_;
};

struct TestOptions {
  std::string filter;  // Only tests whose name contains it.
  bool update_snapshots = false;
  bool mutate = false;  // Only if all the tests pass.
  Limits limits;
  OnProgress on_progress;  // Of mutating.
};

struct TestReport {
  bool passed = false;
  Table results;  // A row for each test, with its failure or "".
  Table mutants;  // A row for each change, with the test that noticed it or "".
  std::vector<std::string> warnings;
};

// Files of tests, or folders to search for *.test.yaml.
Result<TestReport> RunTests(const std::vector<std::string>& paths, const TestOptions& options = {});

struct ScoreAccount {
  // What `rankex explain` prints.
  std::string text;
  std::string json;

  std::string verdict;  // Of two rows: why the one is above the other.
  Table lines;          // With the columns depth, sign, label, value and, for a second row, other.
};

// How the score of one row came about, or those of two side by side.
Result<ScoreAccount> ExplainScores(const Profile& profile, const Documents& documents,
                                   const Query& query, std::span<const uint32_t> rows,
                                   bool tree_paths = false);

}  // namespace rankex::api

#pragma GCC visibility pop

#endif  // RANKEX_RELEVANCE_H_
