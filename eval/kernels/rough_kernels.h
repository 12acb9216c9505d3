// Products in narrow cells, which screens take in place of the exact ones.

#ifndef RANKEX_EVAL_KERNELS_ROUGH_KERNELS_H_
#define RANKEX_EVAL_KERNELS_ROUGH_KERNELS_H_

#include <cstddef>
#include <cstdint>
#include <vector>

namespace rankex {

struct Kernels;

enum class RoughCell : uint8_t { kInt16, kBFloat16, kInt8 };

// Rounded rows are padded with zeros to a multiple of this many cells.
inline constexpr size_t kRoughDepthUnit = 32;

// A row's int16 cells have at most about this norm, so that no sum of their products overflows.
inline constexpr float kInt16Norm = 32000;

// Each row becomes `cells * scale`, in an order that depends on the instruction set alone, and gets
// a reach: its norm is at most that, and its error's at most RoundingShare() of that. The reach of
// a row that has NaN, or is too large to square, is not finite.
struct Rounding {
  const float* const* rows = nullptr;
  size_t m = 0;
  size_t depth = 0;
  void* cells = nullptr;  // Row after row, padded.
  float* scales = nullptr;
  float* reaches = nullptr;
  float* errors = nullptr;  // If given, gets each row less what it became, padded.
  // Main memory that is worth fetching meanwhile: as many bytes as cells of int16 would take.
  const void* next = nullptr;
};
double RoundingShare(RoughCell cell, size_t depth);

// c = a * b, from rounded rows and columns. What a has beyond `m` rows, up to a multiple of
// RoughKernel::row_unit, is read and may be anything.
struct RoughGemm {
  const int16_t* a = nullptr;
  const float* a_scales = nullptr;
  size_t m = 0;
  size_t depth = 0;                   // Padded.
  const int16_t* packed_b = nullptr;  // See RoughKernel::PlaceOf().
  const float* b_scales = nullptr;
  size_t n = 0;  // Whole panels.
  float* const* c_rows = nullptr;
  // Main memory that is worth fetching meanwhile.
  const void* next = nullptr;
  size_t next_bytes = 0;
};

struct RoughKernel {
  // Where pair k of column j is in the packed b, among pairs of cells: panels of columns, in which
  // some pairs of a column lie side by side.
  size_t PlaceOf(size_t k, size_t j, size_t pairs) const {
    return j / panel_width * panel_width * pairs +
           (k / abreast * panel_width + j % panel_width) * abreast + k % abreast;
  }

  const char* name = nullptr;
  void (*multiply)(const RoughGemm&) = nullptr;
  RoughCell cell = RoughCell::kInt16;
  size_t panel_width = 0;
  size_t row_unit = 0;
  double speed = 0;  // Of its multiplications, as a multiple of the speed of floats.
  size_t abreast = 1;
};

// The products of `m` rounded rows of bytes with one column of int16.
struct ByteDots {
  const int8_t* a = nullptr;
  const float* a_scales = nullptr;
  size_t m = 0;
  size_t depth = 0;  // Padded.
  const int16_t* b = nullptr;
  float b_scale = 0;
  float* out = nullptr;
};

// Null where the instruction set has no such kernel.
struct RoughKernels {
  void (*round)(RoughCell, const Rounding&) = nullptr;
  void (*byte_dots)(const ByteDots&) = nullptr;
  RoughKernel pairs;  // Multiplies pairs of int16, and adds them in a second step.
  RoughKernel vnni;
  RoughKernel amx;
};

// Those that beat floats, and that this processor has for an instruction set; best first.
const std::vector<RoughKernel>& RoughKernelsFor(const Kernels& kernels);

}  // namespace rankex

#endif  // RANKEX_EVAL_KERNELS_ROUGH_KERNELS_H_
