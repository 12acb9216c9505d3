// The version in service and its documents, and the two ways in which they change: by a reload and
// by a write. Any number of threads may share it. Failures are thrown, and change nothing.

#ifndef RANKEX_CLI_SERVE_SERVICE_H_
#define RANKEX_CLI_SERVE_SERVICE_H_

#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <vector>

#include "cli/output.h"
#include "cli/serve/snapshot.h"

namespace rankex::cli::serve {

class Service {
 public:
  struct Health {
    size_t generation = 0;
    size_t documents = 0;
    size_t failed_reloads = 0;  // Since the last good one.
    std::string failure;        // Of the last of those.
  };

  explicit Service(const Settings& settings) : settings_(settings) {}

  const Settings& settings() const { return settings_; }

  // Reads the files, and puts them in service if `are_whole` then says that they stayed the same.
  bool Load(const std::function<bool()>& are_whole);
  // Whether the file of documents is read again then. Otherwise the documents are carried over.
  bool RereadsDocuments() const;

  // It has every write that was answered before the call.
  std::shared_ptr<const Snapshot> Current() const;
  // These two cost no snapshot, so that feeding takes time in proportion to the feed.
  void Inspect(const std::function<void(const api::Store&)>& read) const;
  void Change(const std::function<void(api::Store&, const api::WriteChecks&)>& write);

  // Never waits for a load or a write.
  Health health() const;
  // Logs each once for a version, and of very many only the first.
  void Warn(const std::vector<std::string>& warnings);

 private:
  bool Replace(const std::function<bool()>& are_whole);
  void LoadSideFiles(Version& version) const;
  api::Store LoadStore(const api::Application& application) const;
  void CompileProfiles(const api::Store& store, Version& version);

  const Settings& settings_;

  std::mutex changing_;  // Held throughout a load or a write.
  mutable std::shared_mutex state_mutex_;
  std::shared_ptr<const Version> version_;
  std::optional<api::Store> store_;
  api::WriteChecks checks_;
  mutable std::mutex snapshot_mutex_;
  mutable std::shared_ptr<const Snapshot> snapshot_;  // Null after a write.

  mutable std::mutex report_mutex_;
  Health health_;

  std::mutex warnings_mutex_;
  Warnings warnings_;
};

}  // namespace rankex::cli::serve

#endif  // RANKEX_CLI_SERVE_SERVICE_H_
