// The instructions that only some x86 processors have, and Highway 1.0 does not know.

#ifndef RANKEX_EVAL_KERNELS_EXTENSIONS_H_
#define RANKEX_EVAL_KERNELS_EXTENSIONS_H_

#include <cstdint>

namespace rankex {

struct Extensions {
  bool vnni = false;  // At the target's width.
  bool amx = false;   // For bytes and for bfloat16.
};

// Those that go with one of Highway's targets on this processor.
Extensions ExtensionsOf(int64_t target);

// Our kernels' eight AMX tiles are all 16 rows of 64 bytes: four of sums, two of a and two of b.
struct alignas(64) TileShapes {
  uint8_t palette = 1;
  uint8_t reserved[15] = {};
  uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
  uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
};
inline constexpr TileShapes kTileShapes;

}  // namespace rankex

#endif  // RANKEX_EVAL_KERNELS_EXTENSIONS_H_
