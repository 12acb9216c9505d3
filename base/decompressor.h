// Expands gzip, LZ4, xz and zstd, a piece at a time.

#ifndef RANKEX_BASE_DECOMPRESSOR_H_
#define RANKEX_BASE_DECOMPRESSOR_H_

#include <functional>
#include <optional>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"

namespace rankex {

class Decompressor {
 public:
  // For a file that starts like this; nothing if it is not compressed.
  static std::optional<Decompressor> For(absl::string_view start);

  // Takes some of `packed`, and returns how much of `room` it has filled. `is_last` says that the
  // file has no more than `packed`.
  absl::StatusOr<size_t> Step(absl::string_view& packed, bool is_last, absl::Span<char> room);
  bool is_done() const { return is_done_; }

  // One call of a library. It is given these sizes, and leaves in them how much it used.
  struct Piece {
    const char* in;
    size_t in_size;
    char* out;
    size_t out_size;
    bool is_last;
  };
  enum class Progress : uint8_t { kInFrame, kBetweenFrames, kDamaged };
  using Decoder = std::function<Progress(Piece&)>;

 private:
  absl::string_view format_;
  Decoder decode_;
  Progress progress_ = Progress::kInFrame;
  bool is_done_ = false;
};

}  // namespace rankex

#endif  // RANKEX_BASE_DECOMPRESSOR_H_
