// The products of bytes that a processor has, and the one for AMX.

#include "eval/kernels/byte_kernels.h"

#include <map>

#include "eval/kernels/extensions.h"
#include "eval/kernels/kernels.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace rankex {
namespace {

#ifdef __x86_64__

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

void AddOwnKernels(const Kernels& kernels, std::vector<ByteKernel>& usable) {
  const Extensions extensions = ExtensionsOf(kernels.target);
  if (extensions.amx) usable.push_back({"AMX", MultiplyTiles, 1, 32, 32, 64});
  if (extensions.vnni) usable.push_back(kernels.vnni_bytes);
}

#else

void AddOwnKernels(const Kernels& /*kernels*/, std::vector<ByteKernel>& /*usable*/) {}

#endif

}  // namespace

const std::vector<ByteKernel>& ByteKernelsFor(const Kernels& kernels) {
  static const auto* const by_target = [] {
    auto* all = new std::map<int64_t, std::vector<ByteKernel>>;
    for (const Kernels& each : AvailableKernels()) {
      AddOwnKernels(each, (*all)[each.target]);
      (*all)[each.target].push_back(each.widening_bytes);
    }
    return all;
  }();
  return by_target->at(kernels.target);
}

}  // namespace rankex
