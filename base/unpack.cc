#include "base/unpack.h"

#include "absl/strings/match.h"
#include "base/buffer.h"
#include "base/decompressor.h"
#include "base/status.h"

namespace rankex {

absl::StatusOr<FileBytes> Unpack(FileBytes file, size_t most_bytes) {
  constexpr size_t kPieceBytes = 1 << 18;
  RANKEX_RETURN_IF_ERROR(RefuseLfsPointer(file.bytes));
  std::optional<Decompressor> decompressor = Decompressor::For(file.bytes);
  if (!decompressor) return file;
  const auto contents = std::make_shared<Buffer>();
  while (!decompressor->is_done()) {
    const absl::Span<char> room(contents->Extend<char>(kPieceBytes), kPieceBytes);
    RANKEX_ASSIGN_OR_RETURN(const size_t filled, decompressor->Step(file.bytes, true, room));
    contents->Resize(contents->size() - kPieceBytes + filled);
    if (contents->size() > most_bytes) {
      return Invalid("it expands beyond the limit of ", most_bytes, " bytes");
    }
  }
  return FileBytes{{contents->data<char>(), contents->size()}, contents};
}

absl::Status RefuseLfsPointer(absl::string_view start) {
  if (!absl::StartsWith(start, "version https://git-lfs")) return absl::OkStatus();
  return Invalid("this is a Git LFS pointer, not the file itself; run `git lfs pull`");
}

}  // namespace rankex
