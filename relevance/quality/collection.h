// Documents, queries and judgments, matched with each other.

#ifndef RANKEX_RELEVANCE_QUALITY_COLLECTION_H_
#define RANKEX_RELEVANCE_QUALITY_COLLECTION_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "profile/rank/ranker.h"
#include "relevance/quality/judgments.h"

namespace rankex {

// Told how much of a long job is done. An error from it ends the job.
using OnProgress = std::function<absl::Status(size_t done, size_t total)>;

// A query, as its host would have it ranked.
struct Topic {
  using Work = absl::FunctionRef<absl::Status(Ranker&, const Search&)>;

  std::string id;
  std::string place;
  std::string words;
  // Gives `work` the search that this query is under the ranker's profile.
  std::function<absl::Status(Ranker&, Work work)> search;

  // The rest is filled in by the collection.
  size_t number = 0;                             // Its place among those that were given.
  absl::flat_hash_map<uint32_t, double> grades;  // By row.
  std::vector<double> judged;  // Highest first, also of documents that are absent.

  // NaN if it has none.
  double GradeOf(uint32_t row) const;
};

class Collection {
 public:
  // Keeps the topics that have judgments, or all of them if `judgments` is null. The documents must
  // outlive it.
  static absl::StatusOr<Collection> Make(const Documents& documents, std::vector<Topic> topics,
                                         const Judgments* judgments);

  const std::vector<Topic>& topics() const { return topics_; }
  size_t given_topics() const { return given_topics_; }
  bool is_judged() const { return !topics_[0].judged.empty(); }
  const std::vector<std::string>& warnings() const { return warnings_; }

  // As the judgments spell it; else the key that ends its id, unless another document shares that.
  const std::string& NameOf(uint32_t row) const { return names_[row]; }
  // Of two rows with equal scores, the one with the lower number here ranks first. That is the one
  // with the greater name, as in trec_eval, so nothing depends on the order of the feed.
  uint32_t Precedence(uint32_t row) const { return precedence_[row]; }

  // Gives `work` the topic's search for the first `hits` hits, and its query, both to change.
  absl::Status WithSearch(Ranker& ranker, const Topic& topic, size_t hits,
                          absl::FunctionRef<absl::Status(Search&, Query&)> work) const;

 private:
  absl::Status KeepJudged(const Judgments& judgments);
  absl::Status FindJudgedRows(const Documents& documents, const Judgments& judgments);
  void OrderByName();

  std::vector<Topic> topics_;
  size_t given_topics_ = 0;
  std::vector<std::string> names_;
  std::vector<uint32_t> precedence_;
  std::vector<std::string> warnings_;
};

}  // namespace rankex

#endif  // RANKEX_RELEVANCE_QUALITY_COLLECTION_H_
