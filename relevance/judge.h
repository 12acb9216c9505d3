// Compares what a test produced with what it expects.

#ifndef RANKEX_RELEVANCE_JUDGE_H_
#define RANKEX_RELEVANCE_JUDGE_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "profile/rank/ranker.h"
#include "relevance/test_file.h"

namespace rankex {

// The outcome of the ranker's last search: hits, or the expression's value for each document.
struct TestOutcome {
  Ranker& ranker;
  const Documents& documents;
  const RowFinder& rows;
  std::optional<Ranking> ranking;
  Column values;
  size_t page_size = 0;  // How many of the hits the query itself asks for.
};

class Judge {
 public:
  Judge(const TestCase& test, const TestOutcome& outcome);

  // The outcome as the JSON that a snapshot holds: a value, or a list of the page's hits.
  absl::StatusOr<std::string> Snapshot();

  // What is wrong, and how the scores in question came about; empty if nothing is.
  std::string Verdict(const std::string& snapshot);

 private:
  std::string Name(uint32_t row) const;
  absl::StatusOr<uint32_t> Row(const std::string& id) const;
  absl::Span<const Hit> hits() const;
  absl::Span<const Hit> page() const { return hits().subspan(0, outcome_.page_size); }
  absl::StatusOr<const Hit*> FindHit(const std::string& id);
  absl::StatusOr<std::pair<uint32_t, Tensor>> Value();
  void Suspect(uint32_t row);

  void Expect(const std::string& what, uint32_t row, const Tensor& actual,
              const std::string& expected);
  absl::Status ExpectScore(const std::string& id, const std::string& score);
  absl::Status ExpectHits(const std::vector<std::string>& ids, absl::Span<const Hit> actual);
  absl::Status ExpectInTop(const std::string& id, size_t places);
  absl::Status ExpectAbove(const std::string& first, const std::string& second);
  absl::Status ExpectFeature(const Hit& hit, const std::string& spelling, const std::string& value);
  absl::Status ExpectSnapshot(const std::string& snapshot);
  absl::Status Compare(const std::string& snapshot);

  const TestCase& test_;
  const TestOutcome& outcome_;
  absl::flat_hash_map<uint32_t, const Hit*> hits_by_row_;
  std::vector<std::string> faults_;
  std::vector<uint32_t> suspects_;  // The documents whose scores are worth explaining.
};

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_JUDGE_H_
