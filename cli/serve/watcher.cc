#include "cli/serve/watcher.h"

#include <sys/stat.h>

#include <ctime>

#include "absl/cleanup/cleanup.h"
#include "base/file.h"
#include "base/opened_files.h"
#include "cli/output.h"
#include "cli/serve/http.h"
#include "model/text/embedding_cache.h"

namespace rankex::cli::serve {
namespace {

constexpr std::chrono::milliseconds kInterval(200);

// Where a new file may matter. Elsewhere, only those do that were read.
constexpr const char* kFolders[] = {
    "constants", "files", "model", "models", "schemas", "search", "searchdefinitions"};

int64_t Nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

}  // namespace

Watcher::Watcher(Service& service) : service_(service) {
  Load();
  thread_ = std::jthread([this](const std::stop_token& stop) { Watch(stop); });
}

Watcher::Stamps Watcher::Look() const {
  std::set<std::string> paths = served_;
  paths.insert(tried_.begin(), tried_.end());
  if (!folder_.empty()) {
    paths.insert(folder_ + "services.xml");
    for (const char* name : kFolders) {
      const auto found = FindFiles(folder_ + name, "");
      if (found.ok()) paths.insert(found->begin(), found->end());
    }
  }
  if (!service_.RereadsDocuments()) paths.erase(service_.settings().workload.documents);
  const std::string cache = CacheFolder() + "/embeddings/";
  Stamps stamps;
  for (const std::string& path : paths) {
    struct stat file {};
    if (path.starts_with(cache) || stat(path.c_str(), &file) != 0) continue;
    stamps[path] = {static_cast<int64_t>(file.st_ino), file.st_size, Nanoseconds(file.st_ctim)};
  }
  return stamps;
}

bool Watcher::Load() {
  timespec start = {};
  clock_gettime(CLOCK_REALTIME, &start);
  const Stamps before = Look();
  const OpenedFiles opened;
  // A file that changed meanwhile keeps a stamp that it no longer has, and so is read again.
  const absl::Cleanup stamp = [&] {
    tried_ = opened.paths();
    loaded_ = Look();
    for (auto& [path, now] : loaded_) {
      if (before.contains(path)) {
        now = before.at(path);
      } else if (now[2] >= Nanoseconds(start)) {
        now = {};
      }
    }
  };
  if (!service_.Load([&] { return served_.empty() || Look() == before; })) return false;
  served_ = opened.paths();
  const std::shared_ptr<const Snapshot> snapshot = service_.Current();
  if (snapshot->version().application) folder_ = api::FolderOf(*snapshot->version().application);
  return true;
}

void Watcher::Watch(const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any sleeper;
  Stamps last = loaded_;
  while (!sleeper.wait_for(lock, stop, kInterval, [&] { return stop.stop_requested(); })) {
    const Stamps earlier = std::exchange(last, Look());
    if (last == loaded_ || last != earlier) continue;
    try {
      if (Load()) Remark("", absl::StrCat("reloaded: generation ", service_.health().generation));
    } catch (const std::exception& error) {
      Remark("", absl::StrCat("not reloaded, so generation ", service_.health().generation,
                              " stays in service: ", error.what()));
    }
  }
}

}  // namespace rankex::cli::serve
