// What lies behind the public handles.

#ifndef RANKEX_API_ACCESS_H_
#define RANKEX_API_ACCESS_H_

#include <rankex/rankex.h>

#include <atomic>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "profile/rank/ranker_pool.h"
#include "search/documents/feed.h"

namespace rankex::api {

#pragma GCC visibility push(hidden)

struct Value::Impl {
  Tensor tensor;
};

struct Query::Impl {
  rankex::Query query;
  Request request;    // The keys that made it, to lay over an application's query profile.
  std::string place;  // Such as "queries.jsonl:3", if it came from a file.
  std::optional<std::vector<uint32_t>> candidates;
  std::vector<std::string> supplied_names;
  rankex::Documents supplied;
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  std::atomic<bool> cancelled = false;
};

struct Application::Impl {
  std::shared_ptr<const rankex::Application> application;
};

struct Profile::Impl {
  std::shared_ptr<const CompiledProfile> compiled;
  int threads = 1;
  std::vector<Feature> features;

  mutable RankerPool rankers;
  // The same profile with an outline, compiled for the first explanation.
  mutable std::mutex outlined_mutex;
  mutable std::shared_ptr<const CompiledProfile> outlined;
};

struct Documents::Impl {
  rankex::Documents documents;
  std::string schema;  // Empty unless they were read for one.
  LabelOwner labels;
  absl::flat_hash_set<LabelId> issued;
  std::vector<PreparedPhases> prepared;
};

struct Statistics::Impl {
  rankex::Statistics statistics;
};

struct FeedFile::Impl {
  // Makes `feed` of the stream for the first profile that asks. Any other must share its schema.
  absl::Status Start(std::shared_ptr<const rankex::Application> owner, const Schema& wanted);

  std::unique_ptr<JsonStream> stream;
  std::shared_ptr<const rankex::Application> application;
  const Schema* schema = nullptr;
  std::optional<Feed> feed;  // Gone once it is read.
  std::optional<std::vector<FedFeature>> supplied;
};

struct Calculator::Impl {
  Options options;
  rankex::Limits limits;
  bool reference = false;  // For `rankex eval --reference`.
};

struct Access {
  template <typename Handle>
  static auto& Of(const Handle& handle) {
    return *handle.impl_;
  }

  // A handle of the shared kind, and its contents to fill in.
  template <typename Handle>
  static auto Make() {
    Handle handle;
    const auto impl = std::make_shared<typename Handle::Impl>();
    handle.impl_ = impl;
    return std::pair(std::move(handle), impl.get());
  }
};

Value ToValue(Tensor tensor);
Profile ToProfile(const std::shared_ptr<const CompiledProfile>& compiled, int threads);
Status ToStatus(const absl::Status& status);
// That `cells` are so many subspaces of the type, and aligned.
absl::Status CheckCells(const TensorType& type, size_t subspaces, const void* cells, size_t bytes);
absl::Status CheckThreads(int64_t threads);
rankex::Limits ToLimits(const Limits& limits);
absl::StatusOr<ProfileOptions> ToProfileOptions(const Options& options);

// Fails if a feature is neither computed nor supplied, so that no documents are read in vain.
absl::Status CheckNeeds(const CompiledProfile& profile);
absl::StatusOr<DocumentNeeds> NeedsOf(const std::vector<Profile>& profiles,
                                      const ReadOptions& options);
FeedOptions ToFeedOptions(const ReadOptions& options);
// The query over the application's query profiles. If it has any, that is made in `storage`.
absl::StatusOr<const rankex::Query*> WholeQuery(const rankex::Application& application,
                                                const Query& query,
                                                std::optional<rankex::Query>& storage);

using Work = absl::FunctionRef<absl::Status(Ranker&, const Search&)>;

// Gives `work` the search that these documents and this query stand for.
absl::Status RunSearch(Ranker& ranker, const Documents& documents, const Query& query, Work work);
// The same on a ranker that an earlier query has warmed, if one is idle.
absl::Status WithRanker(const Profile& profile, const Documents& documents, const Query& query,
                        Work work);

// What the query gives the profile in vain, or fails to give it.
std::vector<Doubt> FindDoubts(const CompiledProfile& profile, const Query& query,
                              const Search& search);

// Turns both a failure and an exception into a Status.
Status Guard(absl::FunctionRef<absl::Status()> work);

template <typename T>
Result<T> GuardResult(absl::FunctionRef<absl::StatusOr<T>()> work) {
  absl::StatusOr<T> result;
  Status status = Guard([&] { return (result = work()).status(); });
  if (!status.ok()) return status;
  return *std::move(result);
}

#pragma GCC visibility pop

}  // namespace rankex::api

#endif  // RANKEX_API_ACCESS_H_
