// Products of matrices of bytes, which add up in int32 and so are exact.

#ifndef RANKEX_EVAL_KERNELS_BYTE_KERNELS_H_
#define RANKEX_EVAL_KERNELS_BYTE_KERNELS_H_

#include <cstddef>
#include <cstdint>
#include <vector>

namespace rankex {

struct Kernels;

// A multiple of every kernel's `row_unit`, and of its tiles.
inline constexpr size_t kByteRowUnit = 96;

// c = a * b. All are padded to the kernel's units, b with zeros and a with anything.
struct ByteGemm {
  const void* a = nullptr;  // Row-major, as `Kernels::load_bytes` leaves it.
  size_t m = 0;
  size_t n = 0;
  size_t depth = 0;
  const int8_t* packed_b = nullptr;
  int32_t* c = nullptr;
  int16_t* panel = nullptr;  // Room for one panel of b, widened.
};

struct ByteKernel {
  // Where row k of column j is in the packed b: panels of columns, in which a column has so many
  // rows side by side as fill an int32 when they are as wide as the cells of a.
  size_t PlaceOf(size_t k, size_t j, size_t depth) const {
    const size_t group = sizeof(int32_t) / left_size;
    return j / panel_width * panel_width * depth +
           (k / group * panel_width + j % panel_width) * group + k % group;
  }
  // What is added to each cell of a.
  int left_offset() const { return left_size == 1 ? 128 : 0; }

  const char* name = nullptr;
  void (*multiply)(const ByteGemm&) = nullptr;
  size_t left_size = 1;  // A cell of a is an unsigned byte, or an int16.
  size_t panel_width = 0;
  size_t row_unit = 1;
  size_t depth_unit = 4;
};

// A row of c with the zero points taken off: sums[j] - a_zero * b_sums[j] - a_sum * b_zeros[j].
struct Centring {
  const int32_t* sums;
  const double* b_sums;
  const double* b_zeros;
  double a_zero;
  double a_sum;
};

// Those that go with an instruction set on this processor, best first.
const std::vector<ByteKernel>& ByteKernelsFor(const Kernels& kernels);

}  // namespace rankex

#endif  // RANKEX_EVAL_KERNELS_BYTE_KERNELS_H_
