// Which files a piece of work has read:
//
//   const OpenedFiles opened;
//   Compile(...);
//   for (const std::string& path : opened.paths()) ...

#ifndef RANKEX_BASE_OPENED_FILES_H_
#define RANKEX_BASE_OPENED_FILES_H_

#include <sys/types.h>

#include <set>
#include <string>
#include <utility>

namespace rankex {

// Hears of each regular file that its thread opens to read, for as long as it lives.
class OpenedFiles {
 public:
  OpenedFiles();
  OpenedFiles(const OpenedFiles&) = delete;
  ~OpenedFiles();

  // As they were spelt.
  const std::set<std::string>& paths() const { return paths_; }

  static void Note(const std::string& path);
  // Whether a listener on this thread has heard of that file, under any of its names.
  static bool Include(const std::string& path);

 private:
  std::set<std::string> paths_;
  std::set<std::pair<dev_t, ino_t>> identities_;
  OpenedFiles* outer_;
};

}  // namespace rankex

#endif  // RANKEX_BASE_OPENED_FILES_H_
