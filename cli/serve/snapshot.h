// All that a request is answered from. A request keeps the snapshot that it began with, and so
// never sees parts of two versions.

#ifndef RANKEX_CLI_SERVE_SNAPSHOT_H_
#define RANKEX_CLI_SERVE_SNAPSHOT_H_

#include <rankex/relevance.h>
#include <rankex/serving.h>
#include <rankex/text.h>

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cli/serve/settings.h"

namespace rankex::cli::serve {

// One version of the files: a cross-encoder, or an application with its profiles compiled.
struct Version {
  struct Served {
    api::Profile profile;
    api::ProfileText text;
  };

  const Served* Find(const std::string& name) const;

  size_t generation = 0;
  std::optional<api::CrossEncoder> model;
  std::optional<api::Application> application;
  std::vector<Served> profiles;
  std::optional<api::Statistics> statistics;
  std::shared_ptr<const std::vector<api::Query>> queries;  // Never null in an application.
  std::optional<api::Judgments> judgments;
};

api::Options CompileOptions(const Settings& settings);

// Any number of threads may share one. Failures are thrown.
class Snapshot {
 public:
  Snapshot(const Settings& settings, std::shared_ptr<const Version> version,
           std::optional<api::Store> store)
      : settings_(settings), version_(std::move(version)), store_(std::move(store)) {}

  const Version& version() const { return *version_; }
  // Only of an application.
  const api::Store& store() const { return *store_; }

  // `name` is as "schema.profile". An expression replaces the first phase.
  api::Profile ProfileFor(const std::string& name, const std::string& expression) const;
  // The same with the store's documents.
  std::pair<api::Profile, std::shared_ptr<const api::Documents>> SourceFor(
      const std::string& name, const std::string& expression) const;
  // If there are any for that profile's schema.
  void ApplyStatistics(const api::Profile& profile, api::Documents& documents) const;

  // Reads and prepares now what the first queries would wait for. Before it is shared.
  void Warm(const api::ReadOptions& options);

 private:
  struct Variant {
    std::string name;
    std::string expression;
    api::Profile profile;
  };
  using Shared = std::shared_ptr<api::Documents>;

  // Those of the schema that the documents give all features of.
  std::vector<api::Profile> ProfilesOf(const std::string& schema) const;
  Shared Read(const std::vector<api::Profile>& profiles, const api::ReadOptions& options) const;

  const Settings& settings_;
  const std::shared_ptr<const Version> version_;
  const std::optional<api::Store> store_;

  mutable std::mutex documents_mutex_;
  mutable std::map<std::string, Shared> documents_;  // By schema, for its ProfilesOf().
  // The latest profiles that the version lacks, and documents for those that read other fields.
  mutable std::mutex recent_mutex_;
  mutable std::deque<Variant> recent_profiles_;
  mutable std::deque<std::pair<std::string, Shared>> recent_documents_;
};

}  // namespace rankex::cli::serve

#endif  // RANKEX_CLI_SERVE_SNAPSHOT_H_
