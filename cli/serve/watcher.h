// Reloads a service when its files have changed, and then stayed as they are for a moment. It looks
// at them several times a second, which works on any file system and through any links.

#ifndef RANKEX_CLI_SERVE_WATCHER_H_
#define RANKEX_CLI_SERVE_WATCHER_H_

#include <array>
#include <condition_variable>
#include <map>
#include <set>
#include <string>
#include <thread>

#include "cli/serve/service.h"

namespace rankex::cli::serve {

class Watcher {
 public:
  // Does the first load, and throws if that fails.
  explicit Watcher(Service& service);

 private:
  // A file's inode, size and time of change, by its path. A file that is not there has no entry.
  using Stamps = std::map<std::string, std::array<int64_t, 3>>;

  Stamps Look() const;
  bool Load();
  void Watch(const std::stop_token& stop);

  Service& service_;
  std::string folder_;            // Of the application.
  std::set<std::string> served_;  // The files that the version in service was read from.
  std::set<std::string> tried_;   // Those of the last attempt.
  Stamps loaded_;                 // As they were then.
  std::jthread thread_;
};

}  // namespace rankex::cli::serve

#endif  // RANKEX_CLI_SERVE_WATCHER_H_
