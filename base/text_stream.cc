#include "base/text_stream.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/opened_files.h"
#include "base/status.h"
#include "base/unpack.h"

namespace rankex {

absl::StatusOr<std::unique_ptr<TextStream>> TextStream::Open(const std::string& path) {
  auto stream = std::make_unique<TextStream>(path == "-" ? "<stdin>" : path, "");
  const int file = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return absl::NotFoundError(
        absl::StrCat(path, ": cannot open: ", std::generic_category().message(errno)));
  }
  OpenedFiles::Note(path);
  struct stat status {};
  stream->file_ = file;
  stream->is_regular_ =
      fstat(file, &status) == 0 && S_ISREG(status.st_mode) && lseek(file, 0, SEEK_CUR) == 0;
  RANKEX_RETURN_IF_ERROR(At(stream->name_, stream->Begin()));
  return stream;
}

TextStream::TextStream(std::string name, std::string text)
    : name_(std::move(name)), buffer_(std::move(text)) {}

TextStream::~TextStream() {
  if (file_ >= 0) close(file_);
}

absl::Status TextStream::Begin() {
  at_end_ = false;
  has_start_ = true;
  buffer_.clear();
  packed_.clear();
  position_ = packed_position_ = 0;
  Read(buffer_);
  decompressor_ = Decompressor::For(buffer_);
  if (decompressor_) {
    packed_.swap(buffer_);
    Expand();
  }
  RANKEX_RETURN_IF_ERROR(RefuseLfsPointer(buffer_));
  while (IsUtf16(buffer_) && Fill()) {
  }
  RANKEX_ASSIGN_OR_RETURN(buffer_, ToUtf8(buffer_));
  if (!absl::StrContains(rest().substr(0, 2), '\0')) return absl::OkStatus();
  return Invalid("this is neither UTF-8, nor UTF-16 with a byte-order mark");
}

void TextStream::Read(std::string& bytes) {
  size_t end = bytes.size();
  bytes.resize(end + kChunkBytes);
  while (end < bytes.size() && !at_end_) {
    const ssize_t count = read(file_, bytes.data() + end, bytes.size() - end);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) {
      status_ = absl::DataLossError(
          absl::StrCat(name_, ": cannot read: ", std::generic_category().message(errno)));
    }
    at_end_ = count <= 0;
    if (count > 0) end += count;
  }
  bytes.resize(end);
}

void TextStream::Expand() {
  size_t end = buffer_.size();
  buffer_.resize(end + kChunkBytes);
  while (end < buffer_.size() && !decompressor_->is_done() && status_.ok()) {
    if (packed_position_ == packed_.size()) {
      packed_.clear();
      packed_position_ = 0;
      Read(packed_);
    }
    absl::string_view packed = absl::string_view(packed_).substr(packed_position_);
    const absl::StatusOr<size_t> filled =
        decompressor_->Step(packed, at_end_, absl::MakeSpan(buffer_).subspan(end));
    packed_position_ = packed_.size() - packed.size();
    end += filled.value_or(0);
    if (!filled.ok()) status_ = absl::DataLossError(At(name_, filled.status()).message());
  }
  buffer_.resize(end);
}

bool TextStream::Fill() {
  if (!status_.ok() || (decompressor_ ? decompressor_->is_done() : at_end_)) return false;
  if (!holding_ && position_ > 0) {
    buffer_.erase(0, std::exchange(position_, 0));
    has_start_ = false;
  }
  const size_t before = buffer_.size();
  if (before > kMaxUnmappedBytes) {
    status_ = absl::ResourceExhaustedError(
        absl::StrCat(name_, ": one object or row is larger than the limit of 1 GiB"));
    return false;
  }
  decompressor_ ? Expand() : Read(buffer_);
  return buffer_.size() > before;
}

bool TextStream::Has(size_t bytes) {
  while (rest().size() < bytes) {
    if (!Fill()) return false;
  }
  return true;
}

absl::StatusOr<absl::string_view> TextStream::ReadAll() {
  if (Has(kMaxUnmappedBytes)) return Invalid(name_, ": the file is longer than the limit of 1 GiB");
  RANKEX_RETURN_IF_ERROR(status_);
  return rest();
}

void TextStream::Rewind() {
  holding_ = false;
  position_ = 0;
  if (has_start_) return;
  lseek(file_, 0, SEEK_SET);
  status_.Update(At(name_, Begin()));
}

}  // namespace rankex
