// The text of a file of any length, through a window. The file may be compressed.

#ifndef RANKEX_BASE_TEXT_STREAM_H_
#define RANKEX_BASE_TEXT_STREAM_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "base/decompressor.h"

namespace rankex {

class TextStream {
 public:
  // How much is read at a time.
  static constexpr size_t kChunkBytes = size_t{1} << 18;

  // "-" is standard input.
  static absl::StatusOr<std::unique_ptr<TextStream>> Open(const std::string& path);
  TextStream(std::string name, std::string text);
  TextStream(const TextStream&) = delete;
  ~TextStream();

  const std::string& name() const { return name_; }
  // What lies ahead, as far as it has been read. Valid until more is.
  absl::string_view rest() const { return absl::string_view(buffer_).substr(position_); }
  // Reads more, and says whether there was any.
  bool Fill();
  // Reads until so many bytes lie ahead, and says whether they do.
  bool Has(size_t bytes);
  // Reads to the end, within the limit of a text file.
  absl::StatusOr<absl::string_view> ReadAll();
  void Skip(size_t bytes) { position_ += std::min(bytes, rest().size()); }
  // Why the text ended early, if it did.
  const absl::Status& status() const { return status_; }

  // A pipe can be rewound only over what was read since Hold(), which must come first.
  bool can_rewind() const { return file_ < 0 || is_regular_; }
  void Hold() { holding_ = true; }
  void Rewind();

 private:
  // Appends to `bytes` from the file, which sets `at_end_` if it has no more.
  void Read(std::string& bytes);
  void Expand();
  absl::Status Begin();

  std::string name_;
  int file_ = -1;
  bool is_regular_ = false;
  bool at_end_ = true;
  std::optional<Decompressor> decompressor_;
  std::string packed_;
  size_t packed_position_ = 0;
  absl::Status status_;

  std::string buffer_;
  size_t position_ = 0;
  bool holding_ = false;
  bool has_start_ = true;  // Whether the buffer starts where the text does.
};

}  // namespace rankex

#endif  // RANKEX_BASE_TEXT_STREAM_H_
