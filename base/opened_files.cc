#include "base/opened_files.h"

#include <sys/stat.h>
#include <unistd.h>

namespace rankex {
namespace {

thread_local OpenedFiles* innermost = nullptr;

}  // namespace

OpenedFiles::OpenedFiles() : outer_(std::exchange(innermost, this)) {}

OpenedFiles::~OpenedFiles() { innermost = outer_; }

void OpenedFiles::Note(const std::string& path) {
  struct stat status {};
  if (innermost == nullptr) return;
  const int failed = path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status);
  if (failed != 0 || !S_ISREG(status.st_mode)) return;
  for (OpenedFiles* listener = innermost; listener != nullptr; listener = listener->outer_) {
    listener->paths_.insert(path);
    listener->identities_.emplace(status.st_dev, status.st_ino);
  }
}

bool OpenedFiles::Include(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return false;
  for (const OpenedFiles* listener = innermost; listener != nullptr; listener = listener->outer_) {
    if (listener->identities_.contains({status.st_dev, status.st_ino})) return true;
  }
  return false;
}

}  // namespace rankex
