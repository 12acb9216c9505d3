#ifndef RANKEX_IMPORTER_REPLACE_FOLDER_H_
#define RANKEX_IMPORTER_REPLACE_FOLDER_H_

#include <filesystem>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace rankex {

// Has `write` fill a new folder, which then takes the place of `folder`. If either step fails,
// `folder` stays as it was. `folder` is an absolute path with a name at its end.
//
// The work is done in FOLDER.tmp-XXXXXX. Only a process that is killed leaves that behind, and the
// next replacement that succeeds removes it. Throws std::filesystem's errors.
absl::Status ReplaceFolder(const std::filesystem::path& folder,
                           absl::FunctionRef<absl::Status(const std::filesystem::path&)> write);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_REPLACE_FOLDER_H_
