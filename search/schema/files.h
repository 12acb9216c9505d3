// The files of an application, in a folder or in memory. Paths are relative to its root, and none
// may lead out of it.

#ifndef RANKEX_SEARCH_SCHEMA_FILES_H_
#define RANKEX_SEARCH_SCHEMA_FILES_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/file.h"
#include "expression/source.h"

namespace rankex {

class ApplicationFiles {
 public:
  // No files at all.
  ApplicationFiles() = default;
  // `path` names the application's folder, a Maven project around it, or one of its schemas.
  static absl::StatusOr<ApplicationFiles> InFolder(const std::string& path);
  static absl::StatusOr<ApplicationFiles> InMemory(std::map<std::string, std::string> contents);

  // The same files, with other text in one of them. Nothing is written.
  ApplicationFiles With(const std::string& path, std::string text) const;

  // The folder, with a slash at its end; empty if the files are in memory.
  const std::string& root() const { return root_; }

  // The schema's file that was named, if it lies in no application. Its neighbours are unrelated.
  const std::string& lone_schema() const { return lone_schema_; }

  // The files with this suffix under a folder, sorted.
  absl::StatusOr<std::vector<std::string>> List(const std::string& folder, absl::string_view suffix,
                                                Depth depth = Depth::kSubfolders) const;
  bool Contains(const std::string& path) const;

  absl::StatusOr<FileBytes> Read(const std::string& path) const;
  // As text, named by its path within the application.
  absl::StatusOr<SourceRange> ReadSource(const std::string& path) const;

  // Calls `use` with a path on disk, for readers that open files themselves. From memory, that is a
  // private temporary copy of the folder around `path`, which lasts for the call.
  absl::Status WithPathOnDisk(const std::string& path,
                              absl::FunctionRef<absl::Status(const std::string&)> use) const;

 private:
  std::string root_;
  std::string lone_schema_;
  std::map<std::string, std::shared_ptr<const std::string>> contents_;
};

}  // namespace rankex

#endif  // RANKEX_SEARCH_SCHEMA_FILES_H_
