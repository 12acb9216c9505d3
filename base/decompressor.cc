#include "base/decompressor.h"

#include <lz4frame.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <climits>
#include <memory>

#include "absl/strings/match.h"
#include "base/status.h"

namespace rankex {
namespace {

using Decoder = Decompressor::Decoder;
using Piece = Decompressor::Piece;
using enum Decompressor::Progress;

Decoder Gzip() {
  constexpr int kGzipHeader = 16;
  const std::shared_ptr<z_stream> stream(new z_stream{}, [](z_stream* own) {
    inflateEnd(own);
    delete own;
  });
  inflateInit2(stream.get(), MAX_WBITS + kGzipHeader);
  return [stream](Piece& piece) {
    stream->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(piece.in));
    stream->avail_in = piece.in_size;
    stream->next_out = reinterpret_cast<Bytef*>(piece.out);
    stream->avail_out = piece.out_size;
    const int code = inflate(stream.get(), Z_NO_FLUSH);
    piece.in_size -= stream->avail_in;
    piece.out_size -= stream->avail_out;
    if (code != Z_STREAM_END) return code == Z_OK || code == Z_BUF_ERROR ? kInFrame : kDamaged;
    inflateReset(stream.get());
    return kBetweenFrames;
  };
}

Decoder Lz4() {
  LZ4F_dctx* made = nullptr;
  LZ4F_createDecompressionContext(&made, LZ4F_VERSION);
  return [context = std::shared_ptr<LZ4F_dctx>(made, LZ4F_freeDecompressionContext)](Piece& piece) {
    const size_t wanted = LZ4F_decompress(context.get(), piece.out, &piece.out_size, piece.in,
                                          &piece.in_size, nullptr);
    return LZ4F_isError(wanted) ? kDamaged : wanted > 0 ? kInFrame : kBetweenFrames;
  };
}

Decoder Xz() {
  constexpr uint64_t kMostMemory = uint64_t{1} << 28;  // Four times what `xz -9` takes.
  const std::shared_ptr<lzma_stream> stream(new lzma_stream{}, [](lzma_stream* own) {
    lzma_end(own);
    delete own;
  });
  if (lzma_stream_decoder(stream.get(), kMostMemory, LZMA_CONCATENATED) != LZMA_OK) {
    throw std::bad_alloc();
  }
  return [stream](Piece& piece) {
    stream->next_in = reinterpret_cast<const uint8_t*>(piece.in);
    stream->avail_in = piece.in_size;
    stream->next_out = reinterpret_cast<uint8_t*>(piece.out);
    stream->avail_out = piece.out_size;
    const lzma_ret code = lzma_code(stream.get(), piece.is_last ? LZMA_FINISH : LZMA_RUN);
    piece.in_size -= stream->avail_in;
    piece.out_size -= stream->avail_out;
    return code == LZMA_OK ? kInFrame : code == LZMA_STREAM_END ? kBetweenFrames : kDamaged;
  };
}

Decoder Zstd() {
  return [context = std::shared_ptr<ZSTD_DCtx>(ZSTD_createDCtx(), ZSTD_freeDCtx)](Piece& piece) {
    ZSTD_inBuffer in = {piece.in, piece.in_size, 0};
    ZSTD_outBuffer out = {piece.out, piece.out_size, 0};
    const size_t wanted = ZSTD_decompressStream(context.get(), &out, &in);
    piece.in_size = in.pos;
    piece.out_size = out.pos;
    return ZSTD_isError(wanted) ? kDamaged : wanted > 0 ? kInFrame : kBetweenFrames;
  };
}

constexpr struct {
  absl::string_view name;
  absl::string_view start;
  Decoder (*make)();
} kFormats[] = {
    {"gzip", "\x1F\x8B", Gzip},         {"LZ4", "\x04\x22\x4D\x18", Lz4},
    {"xz", "\xFD\x37\x7A\x58\x5A", Xz}, {"zstd", "\x28\xB5\x2F\xFD", Zstd},
    {"zstd", "\x50\x2A\x4D\x18", Zstd},  // The frame to skip with which pzstd starts.
};

}  // namespace

std::optional<Decompressor> Decompressor::For(absl::string_view start) {
  for (const auto& format : kFormats) {
    if (!absl::StartsWith(start, format.start)) continue;
    Decompressor decompressor;
    decompressor.format_ = format.name;
    decompressor.decode_ = format.make();
    return decompressor;
  }
  return std::nullopt;
}

absl::StatusOr<size_t> Decompressor::Step(absl::string_view& packed, bool is_last,
                                          absl::Span<char> room) {
  is_done_ = is_last && packed.empty() && progress_ == kBetweenFrames;
  if (is_done_ || (packed.empty() && !is_last)) return 0;
  const size_t offered = std::min<size_t>(packed.size(), INT_MAX);
  Piece piece = {packed.data(), offered, room.data(), room.size(),
                 is_last && offered == packed.size()};
  progress_ = decode_(piece);
  const bool is_stuck = progress_ == kInFrame && piece.in_size + piece.out_size == 0;
  if (progress_ == kDamaged || is_stuck) {
    return Invalid("this ", format_, " file is damaged or cut short");
  }
  packed.remove_prefix(piece.in_size);
  return piece.out_size;
}

}  // namespace rankex
