#include "importer/replace_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "base/status.h"

namespace rankex {
namespace {

namespace fs = std::filesystem;

constexpr char kDraftStart[] = ".rankex-draft-";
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
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    if (absl::StartsWith(entry->path().filename().string(), kDraftStart)) RemoveIfAbandoned(*entry);
  }
}

// Makes folders and moves files, and undoes that at its end unless it is told to keep it.
class Transaction {
 public:
  Transaction() = default;
  Transaction(const Transaction&) = delete;
  ~Transaction() {
    std::error_code ignored;
    for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
      if (step->from.empty()) {
        fs::remove(step->to, ignored);
      } else {
        fs::rename(step->to, step->from, ignored);
      }
    }
  }

  void MakeFolders(const fs::path& path) {
    fs::path folder;
    for (const fs::path& part : path) {
      folder /= part;
      if (!fs::is_directory(folder) && fs::create_directory(folder)) steps_.push_back({{}, folder});
    }
  }

  void Move(const fs::path& from, const fs::path& to) {
    MakeFolders(to.parent_path());
    fs::rename(from, to);
    steps_.push_back({from, to});
  }

  void Keep() { steps_.clear(); }

 private:
  struct Step {
    fs::path from;  // Empty for a folder that was made.
    fs::path to;
  };
  std::vector<Step> steps_;
};

void MoveIn(const FileChanges& changes, const fs::path& draft, const fs::path& folder) {
  Transaction moves;
  const auto put_aside = [&](const std::string& file) {
    if (fs::exists(fs::symlink_status(folder / file)))
      moves.Move(folder / file, draft / "old" / file);
  };
  for (const std::string& file : changes.written) {
    put_aside(file);
    moves.Move(draft / "new" / file, folder / file);
  }
  for (const std::string& file : changes.removed) put_aside(file);
  moves.Keep();
}

}  // namespace

absl::Status ReplaceFiles(const fs::path& folder,
                          absl::FunctionRef<absl::StatusOr<FileChanges>(const fs::path&)> write) {
  Transaction folders;
  folders.MakeFolders(folder);
  std::string name = folder / absl::StrCat(kDraftStart, "XXXXXX");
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
  RANKEX_ASSIGN_OR_RETURN(const FileChanges changes, write(draft / "new"));
  MoveIn(changes, draft, folder);
  folders.Keep();
  RemoveAbandonedDrafts(folder);
  return absl::OkStatus();
}

}  // namespace rankex
