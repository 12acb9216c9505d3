#include "search/schema/files.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "base/confinement.h"
#include "base/memory.h"
#include "base/scalars.h"
#include "base/status.h"

namespace rankex {
namespace {

namespace fs = std::filesystem;

// The path in its shortest spelling.
absl::StatusOr<std::string> Confine(const std::string& path) {
  const fs::path normal = fs::path(path).lexically_normal();
  if (normal.empty() || normal.is_absolute() || *normal.begin() == ".." ||
      absl::StrContains(path, '\0')) {
    return Invalid("the path ", Quote(path), " leads out of the application");
  }
  return (normal.has_filename() ? normal : normal.parent_path()).string();
}

bool IsUnder(absl::string_view path, const std::string& folder) {
  return folder.empty() || absl::StartsWith(path, folder + "/");
}

absl::Status NotFound(const std::string& path) {
  return absl::NotFoundError(absl::StrCat("the application has no file ", path));
}

}  // namespace

absl::StatusOr<ApplicationFiles> ApplicationFiles::InFolder(const std::string& path) {
  std::error_code error;
  ApplicationFiles files;
  fs::path root = path;
  if (root.extension() == ".sd" && fs::is_regular_file(root, error)) {
    root = fs::absolute(root, error).lexically_normal().parent_path();
    if (root.filename() == "schemas" || root.filename() == "searchdefinitions") {
      root = root.parent_path();
    } else {
      files.lone_schema_ = fs::path(path).filename();
    }
  } else if (fs::is_directory(root / "src/main/application", error)) {
    root /= "src/main/application";
  }
  if (!fs::is_directory(root, error)) {
    return Invalid(path, ": expected the folder of an application, which has schemas/ in it");
  }
  files.root_ = (root / "").string();
  return files;
}

absl::StatusOr<ApplicationFiles> ApplicationFiles::InMemory(
    std::map<std::string, std::string> contents) {
  ApplicationFiles files;
  for (auto& entry : contents) {
    RANKEX_ASSIGN_OR_RETURN(const std::string path, Confine(entry.first));
    struct Counted {
      std::string contents;
      MemoryCharge charge;
    };
    const auto file = std::make_shared<Counted>();
    file->charge.Add(entry.second.size());
    file->contents = std::move(entry.second);
    files.contents_[path] = {file, &file->contents};
  }
  return files;
}

ApplicationFiles ApplicationFiles::With(const std::string& path, std::string text) const {
  ApplicationFiles files = *this;
  files.contents_[fs::path(path).lexically_normal()] =
      std::make_shared<const std::string>(std::move(text));
  return files;
}

absl::StatusOr<std::vector<std::string>> ApplicationFiles::List(const std::string& folder,
                                                                absl::string_view suffix,
                                                                Depth depth) const {
  std::vector<std::string> paths;
  if (!root_.empty()) {
    RANKEX_ASSIGN_OR_RETURN(paths, FindFiles(root_ + folder, suffix, depth));
    for (std::string& path : paths) path.erase(0, root_.size());
    return paths;
  }
  for (const auto& [path, contents] : contents_) {
    const bool is_within =
        depth == Depth::kFolder ? fs::path(path).parent_path() == folder : IsUnder(path, folder);
    if (is_within && absl::EndsWith(path, suffix)) paths.push_back(path);
  }
  return paths;
}

bool ApplicationFiles::Contains(const std::string& path) const {
  const absl::StatusOr<std::string> normal = Confine(path);
  if (!normal.ok()) return false;
  if (root_.empty()) return contents_.contains(*normal) || !List(*normal, "")->empty();
  std::error_code error;
  return fs::exists(root_ + *normal, error);
}

absl::StatusOr<FileBytes> ApplicationFiles::Read(const std::string& path) const {
  RANKEX_ASSIGN_OR_RETURN(const std::string normal, Confine(path));
  if (const auto found = contents_.find(normal); found != contents_.end()) {
    return FileBytes{*found->second, found->second};
  }
  if (root_.empty() || !Contains(normal)) return NotFound(normal);
  return ReadBytes(root_ + normal);
}

absl::StatusOr<SourceRange> ApplicationFiles::ReadSource(const std::string& path) const {
  RANKEX_ASSIGN_OR_RETURN(const FileBytes file, Read(path));
  absl::StatusOr<std::string> text = DecodeText(file.bytes);
  if (!text.ok()) return At(path, text.status());
  return SourceRange::Of(path, *std::move(text));
}

absl::Status ApplicationFiles::WithPathOnDisk(
    const std::string& path, absl::FunctionRef<absl::Status(const std::string&)> use) const {
  RANKEX_ASSIGN_OR_RETURN(const std::string normal, Confine(path));
  if (!Contains(normal)) return NotFound(normal);
  if (!root_.empty()) return use(root_ + normal);

  std::error_code error;
  std::string copy = (fs::temp_directory_path(error) / "rankex-XXXXXX").string();
  if (error || mkdtemp(copy.data()) == nullptr) {
    return absl::UnavailableError("cannot make a temporary folder for a model; check TMPDIR");
  }
  const absl::Cleanup remove = [&] { fs::remove_all(copy, error); };
  copy += '/';
  const std::string folder =
      contents_.contains(normal) ? fs::path(normal).parent_path().string() : normal;
  for (const auto& [name, contents] : contents_) {
    if (!IsUnder(name, folder)) continue;
    fs::create_directories(fs::path(copy + name).parent_path(), error);
    RANKEX_RETURN_IF_ERROR(WriteFile(copy + name, *contents));
  }
  const FileConfinement confinement(copy);
  const absl::Status status = use(copy + normal);
  return {status.code(), absl::StrReplaceAll(status.message(), {{copy, ""}})};
}

}  // namespace rankex
