#include "importer/replace_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "tensor/status_macros.h"

namespace rankex {
namespace {

namespace fs = std::filesystem;

constexpr char kDraftEnding[] = ".tmp-";
// A draft's writer holds a lock on this file in it. The file is empty until then, so one that has
// text and no lock has lost its writer.
constexpr char kMark[] = "rankex-draft";
constexpr absl::string_view kMarkText = "An unfinished rankex import. It is safe to remove.\n";

absl::Status CannotWrite(const std::error_code& error) {
  return Invalid("cannot write: ", error.message());
}

void RemoveIfAbandoned(const fs::path& draft) {
  const int mark = open((draft / kMark).c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC);
  if (mark < 0) return;
  std::error_code ignored;
  if (lseek(mark, 0, SEEK_END) > 0 && flock(mark, LOCK_EX | LOCK_NB) == 0) {
    fs::remove_all(draft, ignored);
  }
  close(mark);
}

void RemoveAbandonedDrafts(const fs::path& folder) {
  const std::string start = folder.filename().string() + kDraftEnding;
  std::error_code error;
  for (fs::directory_iterator entry(folder.parent_path(), error), end; !error && entry != end;
       entry.increment(error)) {
    if (absl::StartsWith(entry->path().filename().string(), start)) RemoveIfAbandoned(*entry);
  }
}

}  // namespace

absl::Status ReplaceFolder(const fs::path& folder,
                           absl::FunctionRef<absl::Status(const fs::path&)> write) {
  fs::create_directories(folder.parent_path());
  std::string name = absl::StrCat(folder.string(), kDraftEnding, "XXXXXX");
  if (mkdtemp(name.data()) == nullptr) return CannotWrite({errno, std::generic_category()});
  const fs::path draft = name;
  const int mark = open((draft / kMark).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  const absl::Cleanup tidy = [&] {
    if (mark >= 0) close(mark);
    std::error_code ignored;
    fs::remove_all(draft, ignored);
  };
  // Where the file system has no locks, the mark stays empty and nobody else removes the draft.
  if (mark < 0 ||
      (flock(mark, LOCK_EX) == 0 && ::write(mark, kMarkText.data(), kMarkText.size()) < 0)) {
    return CannotWrite({errno, std::generic_category()});
  }
  fs::create_directory(draft / "new");
  RANKEX_RETURN_IF_ERROR(write(draft / "new"));

  const bool exists = fs::exists(folder);
  if (exists) fs::rename(folder, draft / "old");
  std::error_code error;
  fs::rename(draft / "new", folder, error);
  if (error) {
    if (exists) fs::rename(draft / "old", folder);
    return CannotWrite(error);
  }
  RemoveAbandonedDrafts(folder);
  return absl::OkStatus();
}

}  // namespace rankex
