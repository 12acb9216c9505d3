// The products of bytes that only some x86 processors have, and Highway 1.0 does not: VNNI and AMX.

#include "eval/kernels/byte_kernels.h"

#include <hwy/detect_targets.h>

#include <cstring>
#include <map>

#include "eval/kernels/extensions.h"
#include "eval/kernels/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace rankex {
namespace {

#ifdef __x86_64__

// Six rows by two vectors, as for floats. The intrinsics must be spelt in a function of their own
// target, which a template cannot take as an argument.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define RANKEX_VNNI_KERNEL(Name, features, Vector, bits, dpbusd)                            \
  __attribute__((target(features))) void Name(const ByteGemm& job) {                        \
    constexpr size_t kLanes = sizeof(Vector) / sizeof(int32_t);                             \
    for (size_t column = 0; column < job.n; column += 2 * kLanes) {                         \
      for (size_t row = 0; row < job.m; row += 6) {                                         \
        const auto* a = static_cast<const uint8_t*>(job.a) + row * job.depth;               \
        const auto* b = reinterpret_cast<const Vector*>(job.packed_b + column * job.depth); \
        Vector sums[12] = {};                                                               \
        for (size_t k = 0; k < job.depth; k += 4, b += 2) {                                 \
          _Pragma("GCC unroll 12") for (size_t i = 0; i < 12; ++i) {                        \
            int32_t four = 0;                                                               \
            std::memcpy(&four, a + i / 2 * job.depth + k, sizeof four);                     \
            sums[i] = dpbusd(sums[i], _mm##bits##_set1_epi32(four),                         \
                             _mm##bits##_loadu_si##bits(b + i % 2));                        \
          }                                                                                 \
        }                                                                                   \
        _Pragma("GCC unroll 12") for (size_t i = 0; i < 12; ++i) {                          \
          int32_t* c = job.c + (row + i / 2) * job.n + column + i % 2 * kLanes;             \
          _mm##bits##_storeu_si##bits(reinterpret_cast<Vector*>(c), sums[i]);               \
        }                                                                                   \
      }                                                                                     \
    }                                                                                       \
  }
// NOLINTEND(bugprone-macro-parentheses)
RANKEX_VNNI_KERNEL(MultiplyVnni256, "avx2,avxvnni", __m256i, 256, _mm256_dpbusd_avx_epi32)
RANKEX_VNNI_KERNEL(MultiplyVnni512, "avx512f,avx512vnni", __m512i, 512, _mm512_dpbusd_epi32)
#undef RANKEX_VNNI_KERNEL

__attribute__((target("amx-tile,amx-int8"))) void MultiplyTiles(const ByteGemm& job) {
  constexpr size_t kPanelRow = 32 * sizeof(int32_t);
  const size_t c_row = job.n * sizeof(int32_t);
  _tile_loadconfig(&kTileShapes);
  for (size_t column = 0; column < job.n; column += 32) {
    for (size_t row = 0; row < job.m; row += 32) {
      const auto* a = static_cast<const uint8_t*>(job.a) + row * job.depth;
      const int8_t* b = job.packed_b + column * job.depth;
      _tile_zero(0);
      _tile_zero(1);
      _tile_zero(2);
      _tile_zero(3);
      for (size_t k = 0; k < job.depth; k += 64, b += 16 * kPanelRow) {
        _tile_loadd(4, a + k, job.depth);
        _tile_loadd(6, b, kPanelRow);
        _tile_dpbusd(0, 4, 6);
        _tile_loadd(7, b + 64, kPanelRow);
        _tile_dpbusd(1, 4, 7);
        _tile_loadd(5, a + 16 * job.depth + k, job.depth);
        _tile_dpbusd(2, 5, 6);
        _tile_dpbusd(3, 5, 7);
      }
      int32_t* c = job.c + row * job.n + column;
      _tile_stored(0, c, c_row);
      _tile_stored(1, c + 16, c_row);
      _tile_stored(2, c + 16 * job.n, c_row);
      _tile_stored(3, c + 16 * job.n + 16, c_row);
    }
  }
  _tile_release();
}

void AddOwnKernels(int64_t target, std::vector<ByteKernel>& kernels) {
  const Extensions extensions = ExtensionsOf(target);
  if (extensions.amx) kernels.push_back({"AMX", MultiplyTiles, 1, 32, 32, 64});
  if (!extensions.vnni) return;
  kernels.push_back(target == HWY_AVX3 ? ByteKernel{"VNNI", MultiplyVnni512, 1, 32, 6, 4}
                                       : ByteKernel{"VNNI", MultiplyVnni256, 1, 16, 6, 4});
}

#else

void AddOwnKernels(int64_t /*target*/, std::vector<ByteKernel>& /*kernels*/) {}

#endif

}  // namespace

const std::vector<ByteKernel>& ByteKernelsFor(const Kernels& kernels) {
  static const auto* const by_target = [] {
    auto* all = new std::map<int64_t, std::vector<ByteKernel>>;
    for (const Kernels& each : AvailableKernels()) {
      AddOwnKernels(each.target, (*all)[each.target]);
      (*all)[each.target].push_back(each.widening_bytes);
    }
    return all;
  }();
  return by_target->at(kernels.target);
}

}  // namespace rankex
