// Reading and writing the files that hold tensors, models and text. Errors name the path.

#ifndef RANKEX_BASE_FILE_H_
#define RANKEX_BASE_FILE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace rankex {

// A file's contents, valid for as long as a copy of `owner` lives.
struct FileBytes {
  absl::string_view bytes;
  std::shared_ptr<const void> owner;
};

// The longest text, and the most that is read from a pipe or a device, which may never end.
inline constexpr size_t kMaxUnmappedBytes = size_t{1} << 30;

// Maps a regular file into memory, and reads a pipe to its end. "-" is standard input.
absl::StatusOr<FileBytes> ReadBytes(const std::string& path);

// Text as UTF-8 without a byte-order mark. A mark may also announce UTF-16.
absl::StatusOr<std::string> DecodeText(absl::string_view bytes);
absl::StatusOr<std::string> ReadText(const std::string& path);

// Replaces a file whole or not at all, unless it is read-only. A link keeps pointing where it did.
// A device, a pipe and an open descriptor, such as /dev/stderr, are written to as they are.
absl::Status WriteFile(const std::string& path, absl::string_view contents);

// The files under a folder whose names end in `suffix`, sorted; none if there is no such folder.
// Links are followed, and hidden files and folders are left out.
enum class Depth : uint8_t { kFolder, kSubfolders };
absl::StatusOr<std::vector<std::string>> FindFiles(const std::string& folder,
                                                   absl::string_view suffix,
                                                   Depth depth = Depth::kSubfolders);

// Without links or dots. Empty if there is no such file.
std::string RealPath(const std::string& path);

}  // namespace rankex

#endif  // RANKEX_BASE_FILE_H_
