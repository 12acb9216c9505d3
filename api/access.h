// What lies behind the public handles.

#ifndef RANKEX_API_ACCESS_H_
#define RANKEX_API_ACCESS_H_

#include <rankex/rankex.h>

#include <atomic>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "profile/ranker.h"

namespace rankex::api {

#pragma GCC visibility push(hidden)

struct Value::Impl {
  Tensor tensor;
};

struct Query::Impl {
  rankex::Query query;
  Request request;  // The keys that made it, to lay over an application's query profile.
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

  mutable std::mutex idle_mutex;
  mutable std::vector<std::unique_ptr<Ranker>> idle;  // Warm, and waiting for the next query.
  // The same profile with an outline, compiled for the first explanation.
  mutable std::mutex outlined_mutex;
  mutable std::shared_ptr<const CompiledProfile> outlined;
};

struct Documents::Impl {
  rankex::Documents documents;
  LabelOwner labels;
  absl::flat_hash_set<LabelId> issued;
  std::vector<PreparedPhases> prepared;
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
Status ToStatus(const absl::Status& status);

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
