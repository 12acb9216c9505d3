#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <filesystem>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/buffer.h"
#include "base/confinement.h"
#include "base/encoding.h"
#include "base/file_mapping.h"
#include "base/opened_files.h"
#include "base/status.h"
#include "base/unpack.h"

namespace rankex {
namespace {

namespace fs = std::filesystem;

std::atomic<bool> maps_files = true;

absl::Status SystemError(const std::string& path, absl::string_view action) {
  const absl::StatusCode code =
      errno == ENOENT ? absl::StatusCode::kNotFound : absl::StatusCode::kInvalidArgument;
  return {code,
          absl::StrCat(path, ": cannot ", action, ": ", std::generic_category().message(errno))};
}

bool WriteAll(int file, absl::string_view contents) {
  while (!contents.empty()) {
    const ssize_t written = write(file, contents.data(), contents.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) contents.remove_prefix(written);
  }
  return true;
}

// The open descriptor that a name such as /dev/fd/3 stands for.
std::optional<int> DescriptorAt(const fs::path& path) {
  int descriptor = 0;
  if (!absl::SimpleAtoi(path.filename().string(), &descriptor)) return std::nullopt;
  const std::string folder = RealPath(path.parent_path());
  return !folder.empty() && folder == RealPath("/dev/fd") ? std::optional(descriptor)
                                                          : std::nullopt;
}

// Where a chain of links ends, whether or not a file is there.
fs::path FollowLinks(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int i = 0; i < kMostLinks && !DescriptorAt(path) && fs::is_symlink(path, error); ++i) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

absl::Status WriteAndClose(int file, const std::string& path, absl::string_view contents) {
  if (file < 0) return SystemError(path, "write");
  absl::Status result = WriteAll(file, contents) ? absl::OkStatus() : SystemError(path, "write");
  if (close(file) != 0) result.Update(SystemError(path, "write"));
  return result;
}

// `size` is that of a regular file, and else 0.
absl::StatusOr<FileBytes> ReadToEnd(int file, const std::string& path, size_t size = 0) {
  constexpr size_t kChunk = 1 << 16;
  const auto contents = std::make_shared<Buffer>();
  contents->Extend(size + kChunk);
  contents->Resize(0);
  for (ssize_t count = -1; count != 0;) {
    const size_t end = contents->size();
    if (end > std::max(size, kMaxUnmappedBytes)) {
      return Invalid(path, ": more than the limit of 1 GiB for a pipe or a device");
    }
    count = read(file, contents->Extend(kChunk), kChunk);
    if (count < 0 && errno != EINTR) return SystemError(path, "read");
    contents->Resize(end + std::max<ssize_t>(count, 0));
  }
  return FileBytes{{contents->data<char>(), contents->size()}, contents};
}

}  // namespace

void StopMappingFiles() { maps_files = false; }

absl::StatusOr<FileBytes> ReadBytes(const std::string& path) {
  // The answer is the same whether or not a file outside exists.
  if (!FileConfinement::Allows(path)) {
    return absl::NotFoundError(absl::StrCat(path, ": the application has no such file"));
  }
  const int file = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return SystemError(path, "open");
  const absl::Cleanup closer = [file] { close(file); };
  OpenedFiles::Note(path);

  struct stat status {};
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 && path != "-") {
    const auto size = static_cast<size_t>(status.st_size);
    if (!maps_files) return ReadToEnd(file, path, size);
    void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data != MAP_FAILED) {
      return FileBytes{{static_cast<const char*>(data), size},
                       std::shared_ptr<void>(data, [size](void* p) { munmap(p, size); })};
    }
  }
  return ReadToEnd(file, path);
}

absl::StatusOr<std::string> DecodeText(absl::string_view bytes) {
  if (bytes.size() > kMaxUnmappedBytes) return Invalid("larger than the limit of 1 GiB for text");
  RANKEX_RETURN_IF_ERROR(RefuseLfsPointer(bytes));
  RANKEX_ASSIGN_OR_RETURN(std::string text, ToUtf8(bytes));
  // Some programs on macOS still end lines with a carriage return alone.
  if (!absl::StrContains(text, '\n')) std::replace(text.begin(), text.end(), '\r', '\n');
  return text;
}

absl::StatusOr<std::string> ReadText(const std::string& path) {
  RANKEX_ASSIGN_OR_RETURN(const FileBytes file, ReadBytes(path));
  absl::StatusOr<std::string> text = DecodeText(file.bytes);
  if (!text.ok()) return At(path, text.status());
  return text;
}

absl::Status WriteFile(const std::string& path, absl::string_view contents) {
  const fs::path target = FollowLinks(path);
  if (const std::optional<int> descriptor = DescriptorAt(target)) {
    return WriteAndClose(dup(*descriptor), path, contents);
  }
  struct stat status {};
  const bool exists = stat(target.c_str(), &status) == 0;
  if (!exists && errno != ENOENT) return SystemError(path, "write");
  if (exists && !S_ISREG(status.st_mode)) {
    return WriteAndClose(open(target.c_str(), O_WRONLY | O_CLOEXEC), path, contents);
  }
  // A rename needs only the folder's permission, and root has any.
  if (exists && ((status.st_mode & 0222) == 0 || access(target.c_str(), W_OK) != 0)) {
    return Invalid(path, ": cannot write: the file is read-only");
  }
  static std::atomic<int> serial;
  const std::string draft = absl::StrCat(target.string(), ".", getpid(), "-", serial++);
  const int file = open(draft.c_str(), O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, 0666);
  if (file < 0) return SystemError(path, "write");
  if (exists) fchmod(file, status.st_mode & 0777);
  absl::Status result = WriteAndClose(file, path, contents);
  if (result.ok() && rename(draft.c_str(), target.c_str()) != 0) {
    result = SystemError(path, "write");
  }
  if (!result.ok()) unlink(draft.c_str());
  return result;
}

absl::StatusOr<std::vector<std::string>> FindFiles(const std::string& folder,
                                                   absl::string_view suffix, Depth depth) {
  std::vector<std::string> paths;
  std::error_code error;
  if (const fs::file_status status = fs::status(folder, error);
      fs::status_known(status) && !fs::is_directory(status)) {
    return paths;
  }
  std::set<std::string> seen;  // Links may lead in a circle.
  // Links come last, so that a folder is found under its own name.
  for (std::deque<fs::path> pending = {folder}; !pending.empty();) {
    const fs::path here = std::move(pending.front());
    pending.pop_front();
    if (!seen.insert(RealPath(here)).second) continue;
    for (fs::directory_iterator entry(here, error), end; !error && entry != end;
         entry.increment(error)) {
      const fs::path& path = entry->path();
      std::error_code unknown;
      if (path.filename().string().starts_with('.')) continue;
      const fs::file_status status = entry->status(unknown);
      if (!fs::status_known(status) && !entry->is_symlink(unknown)) {
        return Invalid(here.string(), ": cannot list ", path.filename().string());
      }
      if (!fs::is_directory(status)) {
        if (absl::EndsWith(path.string(), suffix)) paths.push_back(path);
      } else if (depth == Depth::kSubfolders) {
        entry->is_symlink(unknown) ? pending.push_back(path) : pending.push_front(path);
      }
    }
    if (error) return Invalid(here.string(), ": cannot list: ", error.message());
  }
  std::ranges::sort(paths);
  return paths;
}

std::string RealPath(const std::string& path) {
  const std::unique_ptr<char, decltype(&free)> real(realpath(path.c_str(), nullptr), free);
  return real ? real.get() : "";
}

}  // namespace rankex
