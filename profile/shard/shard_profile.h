// A profile inside a distributed search engine. Each shard runs the first two phases on a window
// of its matches, and hands over a record of each of its best hits. The coordinator runs the
// global phase on those records, and so never sees a document.

#ifndef RANKEX_PROFILE_SHARD_SHARD_PROFILE_H_
#define RANKEX_PROFILE_SHARD_SHARD_PROFILE_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "profile/rank/ranker_pool.h"
#include "profile/shard/feature_sets.h"
#include "profile/shard/window.h"

namespace rankex {

// What a shard and a coordinator are both asked.
struct ShardQuery {
  absl::string_view body;  // Vespa's JSON.
  size_t hits = 0;
  std::function<absl::Status()> interrupt;
};

struct ShardRanking {
  struct Hit {
    uint32_t row = 0;
    double score = 0;     // Minus infinity in place of one that is not finite.
    std::string details;  // A JSON object, or empty.
    std::string record;   // Empty without a global phase.
  };

  std::vector<Hit> hits;  // Best first.
  size_t dropped = 0;
  bool has_drop_limit = false;  // So that what was not ranked cannot be known to pass.
  std::vector<std::string> warnings;
};

// Any number of threads may share one.
class ShardProfile {
 public:
  // `expression`, unless empty, replaces the first phase's.
  static absl::StatusOr<std::unique_ptr<const ShardProfile>> Compile(
      const std::shared_ptr<const Application>& application, const std::string& profile,
      const std::string& expression);

  // What the engine must give, as JSON; see <rankex/shard.h>.
  const std::string& description() const { return description_; }

  absl::StatusOr<ShardRanking> RankWindow(const ShardQuery& query, const Window& window) const;

  // How many of the best hits of all shards the global phase reranks.
  absl::StatusOr<size_t> GlobalDepth(absl::string_view body) const;
  absl::StatusOr<ShardRanking> RankRecords(const ShardQuery& query,
                                           absl::Span<const absl::string_view> records) const;

  // Frees the working memory that earlier queries have left for later ones.
  void Trim() const { rankers_.Clear(); }

 private:
  absl::Status CompileRecord();
  absl::StatusOr<Query> ReadQuery(absl::string_view body, size_t hits,
                                  std::vector<std::string>* warnings = nullptr) const;
  absl::Status AddDetails(Ranker& ranker, const Ranking& ranking, const Window& window,
                          ShardRanking& result) const;

  std::shared_ptr<const CompiledProfile> profile_;
  WindowInputs inputs_;
  TemplateFeatures templates_;
  std::string description_;
  // What the global phase reads of a hit, and a program that gives just those values.
  std::vector<Input> recorded_;
  Evaluation record_;
  mutable RankerPool rankers_;
};

}  // namespace rankex

#endif  // RANKEX_PROFILE_SHARD_SHARD_PROFILE_H_
