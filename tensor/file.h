// Reading and writing the files that hold tensors, models and text. Errors name the path.

#ifndef RANKEX_TENSOR_FILE_H_
#define RANKEX_TENSOR_FILE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rankex {

// A file's contents, valid for as long as a copy of `owner` lives.
struct FileBytes {
  absl::string_view bytes;
  std::shared_ptr<const void> owner;
};

// Maps a regular file into memory, and reads a pipe to its end. "-" is standard input.
absl::StatusOr<FileBytes> ReadBytes(const std::string& path);

// Text as UTF-8 without a byte-order mark. A mark may also announce UTF-16.
absl::StatusOr<std::string> DecodeText(absl::string_view bytes);
absl::StatusOr<std::string> ReadText(const std::string& path);

// Replaces the file whole or not at all.
absl::Status WriteFile(const std::string& path, absl::string_view contents);

}  // namespace rankex

#endif  // RANKEX_TENSOR_FILE_H_
