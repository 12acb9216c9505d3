// Opens a model's file, and the files beside it that it names.

#ifndef RANKEX_IMPORTER_MODEL_FILE_H_
#define RANKEX_IMPORTER_MODEL_FILE_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "base/file.h"

namespace rankex {

// Twice what protobuf can hold. Larger models keep their weights in other files.
inline constexpr size_t kDefaultModelBytes = size_t{4} << 30;

struct ModelFile {
  std::string path;  // Of the file itself, where the user named its folder.
  FileBytes contents;
};

// `path` names a file, which may be compressed, or a folder that stands for one. Fails, with
// advice, for what people mistake for a model, such as a Git LFS pointer.
absl::StatusOr<ModelFile> OpenModel(const std::string& path, size_t max_bytes);

// Enough of a file to tell its format by, as UTF-8 if it is text.
std::string StartAsText(absl::string_view bytes);

// Fails if `path` leads out of the folder of the file `model`. Where the model itself is a link, as
// in a Hugging Face cache or Bazel's runfiles, the file may link to the same place.
absl::Status RequireBeside(const std::string& model, const std::string& path);

// Reads the file that a model calls `name`, under that rule.
absl::StatusOr<FileBytes> ReadCompanion(const std::string& model, const std::string& name);

}  // namespace rankex

#endif  // RANKEX_IMPORTER_MODEL_FILE_H_
