#include "base/unpack.h"

#include <lz4frame.h>
#include <zlib.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "base/buffer.h"
#include "base/status.h"

namespace rankex {
namespace {

constexpr size_t kPieceBytes = 1 << 18;

// One call of a decoder. It is given these sizes, and leaves in them how much it used.
struct Piece {
  const char* in;
  size_t in_size;
  char* out;
  size_t out_size;
};
enum class Progress : uint8_t { kInFrame, kBetweenFrames, kDamaged };

absl::StatusOr<FileBytes> Expand(absl::string_view packed, absl::string_view format,
                                 size_t most_bytes, absl::FunctionRef<Progress(Piece&)> decode) {
  const auto contents = std::make_shared<Buffer>();
  for (Progress progress = Progress::kInFrame; progress == Progress::kInFrame || !packed.empty();) {
    Piece piece = {packed.data(), std::min(packed.size(), kPieceBytes),
                   contents->Extend<char>(kPieceBytes), kPieceBytes};
    progress = decode(piece);
    if (progress == Progress::kDamaged || piece.in_size + piece.out_size == 0) {
      return Invalid("this ", format, " file is damaged or cut short");
    }
    packed.remove_prefix(piece.in_size);
    contents->Resize(contents->size() - kPieceBytes + piece.out_size);
    if (contents->size() > most_bytes) {
      return Invalid("it expands beyond the limit of ", most_bytes, " bytes");
    }
  }
  return FileBytes{{contents->data<char>(), contents->size()}, contents};
}

absl::StatusOr<FileBytes> ExpandGzip(absl::string_view packed, size_t most_bytes) {
  constexpr int kGzipHeader = 16;
  z_stream stream{};
  inflateInit2(&stream, MAX_WBITS + kGzipHeader);
  const absl::Cleanup free = [&] { inflateEnd(&stream); };
  return Expand(packed, "gzip", most_bytes, [&](Piece& piece) {
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(piece.in));
    stream.avail_in = piece.in_size;
    stream.next_out = reinterpret_cast<Bytef*>(piece.out);
    stream.avail_out = piece.out_size;
    const int code = inflate(&stream, Z_NO_FLUSH);
    piece.in_size -= stream.avail_in;
    piece.out_size -= stream.avail_out;
    if (code != Z_STREAM_END) return code == Z_OK ? Progress::kInFrame : Progress::kDamaged;
    inflateReset(&stream);
    return Progress::kBetweenFrames;
  });
}

absl::StatusOr<FileBytes> ExpandLz4(absl::string_view packed, size_t most_bytes) {
  LZ4F_dctx* context = nullptr;
  LZ4F_createDecompressionContext(&context, LZ4F_VERSION);
  const absl::Cleanup free = [context] { LZ4F_freeDecompressionContext(context); };
  return Expand(packed, "LZ4", most_bytes, [&](Piece& piece) {
    const size_t wanted =
        LZ4F_decompress(context, piece.out, &piece.out_size, piece.in, &piece.in_size, nullptr);
    if (LZ4F_isError(wanted)) return Progress::kDamaged;
    return wanted > 0 ? Progress::kInFrame : Progress::kBetweenFrames;
  });
}

}  // namespace

absl::StatusOr<FileBytes> Unpack(FileBytes file, size_t most_bytes) {
  if (absl::StartsWith(file.bytes, "\x1F\x8B")) return ExpandGzip(file.bytes, most_bytes);
  if (absl::StartsWith(file.bytes, "\x04\x22\x4D\x18")) return ExpandLz4(file.bytes, most_bytes);
  RANKEX_RETURN_IF_ERROR(RefuseLfsPointer(file.bytes));
  return file;
}

absl::Status RefuseLfsPointer(absl::string_view start) {
  if (!absl::StartsWith(start, "version https://git-lfs")) return absl::OkStatus();
  return Invalid("this is a Git LFS pointer, not the file itself; run `git lfs pull`");
}

}  // namespace rankex
