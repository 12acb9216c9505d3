#include "tensor/file.h"

#include <fcntl.h>
#include <iconv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "tensor/confinement.h"
#include "tensor/status_macros.h"
#include "tensor/unpack.h"

namespace rankex {
namespace {

thread_local const FileConfinement* confinement = nullptr;

// Empty if there is no such file.
std::string RealPath(const std::string& path) {
  const std::unique_ptr<char, decltype(&free)> real(realpath(path.c_str(), nullptr), free);
  return real ? real.get() : "";
}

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

absl::StatusOr<std::string> ToUtf8(absl::string_view bytes) {
  if (!absl::StartsWith(bytes, "\xFF\xFE") && !absl::StartsWith(bytes, "\xFE\xFF")) {
    return std::string(absl::StripPrefix(bytes, "\xEF\xBB\xBF"));
  }
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  if (converter == reinterpret_cast<iconv_t>(-1)) return Invalid("cannot read UTF-16; use UTF-8");
  const absl::Cleanup closer = [converter] { iconv_close(converter); };
  std::string text(2 * bytes.size(), '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  if (iconv(converter, &in, &in_left, &out, &out_left) == static_cast<size_t>(-1)) {
    return Invalid("invalid UTF-16 at byte ", bytes.size() - in_left);
  }
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

FileConfinement::FileConfinement(const std::string& folder)
    : folder_(RealPath(folder)), outer_(std::exchange(confinement, this)) {}

FileConfinement::~FileConfinement() { confinement = outer_; }

bool FileConfinement::Allows(const std::string& path) const {
  return !folder_.empty() && absl::StartsWith(RealPath(path), folder_ + "/");
}

absl::StatusOr<FileBytes> ReadBytes(const std::string& path) {
  // The answer is the same whether or not a file outside exists.
  if (confinement != nullptr && !confinement->Allows(path)) {
    return absl::NotFoundError(absl::StrCat(path, ": the application has no such file"));
  }
  const int file = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return SystemError(path, "open");
  const absl::Cleanup closer = [file] { close(file); };

  struct stat status {};
  if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 && path != "-") {
    const auto size = static_cast<size_t>(status.st_size);
    void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data != MAP_FAILED) {
      return FileBytes{{static_cast<const char*>(data), size},
                       std::shared_ptr<void>(data, [size](void* p) { munmap(p, size); })};
    }
  }
  constexpr size_t kChunk = 1 << 16;
  auto contents = std::make_shared<std::string>();
  for (ssize_t count = -1; count != 0;) {
    const size_t end = contents->size();
    contents->resize(end + kChunk);
    count = read(file, contents->data() + end, kChunk);
    if (count < 0 && errno != EINTR) return SystemError(path, "read");
    contents->resize(end + std::max<ssize_t>(count, 0));
  }
  return FileBytes{*contents, contents};
}

absl::StatusOr<std::string> DecodeText(absl::string_view bytes) {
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
  // A device or a pipe is written in place, and a link keeps pointing where it did.
  struct stat status {};
  const bool exists = stat(path.c_str(), &status) == 0;
  const bool in_place = exists && !S_ISREG(status.st_mode);
  const std::string target = exists && !in_place ? RealPath(path) : path;
  static std::atomic<int> serial;
  const std::string draft = in_place ? path : absl::StrCat(target, ".", getpid(), "-", serial++);
  const int flags = O_WRONLY | O_CLOEXEC | (in_place ? 0 : O_CREAT | O_EXCL);
  const int file = open(draft.c_str(), flags, 0666);
  if (file < 0) return SystemError(path, "write");
  if (exists && !in_place) fchmod(file, status.st_mode & 0777);
  absl::Status result = WriteAll(file, contents) ? absl::OkStatus() : SystemError(path, "write");
  if (close(file) != 0) result.Update(SystemError(path, "write"));
  if (in_place) return result;
  if (result.ok() && rename(draft.c_str(), target.c_str()) != 0)
    result = SystemError(path, "write");
  if (!result.ok()) unlink(draft.c_str());
  return result;
}

}  // namespace rankex
