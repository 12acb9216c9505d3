#ifndef RANKEX_IMPORTER_REPLACE_FILES_H_
#define RANKEX_IMPORTER_REPLACE_FILES_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace rankex {

// Paths within a folder.
struct FileChanges {
  std::vector<std::string> written;  // They take their places in this order.
  std::vector<std::string> removed;
};

// Has `write` make files in a draft, and then moves them into `folder`, which is made if need be.
// If either step fails, the folder stays as it was. The folder itself is never replaced, so it
// keeps its mode and may be a mount point or someone's working directory.
//
// The draft is FOLDER/.rankex-draft-XXXXXX. Only a process that is killed leaves that behind, and
// the next replacement that succeeds removes it. Throws std::filesystem's errors.
absl::Status ReplaceFiles(
    const std::filesystem::path& folder,
    absl::FunctionRef<absl::StatusOr<FileChanges>(const std::filesystem::path& draft)> write);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_REPLACE_FILES_H_
