#ifndef RANKEX_EVAL_KERNELS_KERNELS_H_
#define RANKEX_EVAL_KERNELS_KERNELS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>
#include <vector>

#include "eval/kernels/byte_kernels.h"
#include "eval/kernels/rough_kernels.h"
#include "expression/scalar_op.h"
#include "tensor/cell_type.h"

namespace rankex {

// Strips are padded to a multiple of this many cells, which is a whole number of any vector.
inline constexpr size_t kStripPadding = 16;

// Cell i is at `data[i & mask]`. A mask of 0 repeats one value, stored kStripPadding times.
struct Strip {
  const void* data = nullptr;
  size_t mask = ~size_t{0};
};

// Takes three operands; those beyond the operation's own must be readable all the same.
using StripKernel = void (*)(const Strip* operands, void* out, size_t count);

inline constexpr size_t kMostGemmRows = 192;

// c = a * b, for `m` rows of a and c that may lie anywhere: from 1 to kMostGemmRows.
template <typename T>
struct Gemm {
  const T* const* a_rows = nullptr;
  T* const* c_rows = nullptr;
  size_t m = 0;
  size_t n = 0;
  // A row of a is `runs` stretches of `run_length` cells, at these offsets.
  const int64_t* run_offsets = nullptr;
  size_t runs = 0;
  size_t run_length = 0;
  // Panels of `panel_width` columns, each row-major, the last padded with zeros.
  const T* packed_b = nullptr;
  const T* const* bias_rows = nullptr;  // Added to c, if given.
  bool relu = false;
  // Whether every cell of b is finite, so that the zeros of a may be skipped.
  bool b_is_finite = false;
  // If given, the next call's rows of a, which lie back to back in main memory and are worth
  // fetching meanwhile. They may be stored in narrower cells.
  const void* next_rows = nullptr;
  size_t next_cell_size = sizeof(T);
};

// out[i] = sum over k of a[a_offsets[k] + i] * b[b_offsets[k] + i], or without the last i.
template <typename T>
struct LaneProduct {
  const T* a = nullptr;
  const T* b = nullptr;
  const int64_t* a_offsets = nullptr;
  const int64_t* b_offsets = nullptr;
  size_t k = 0;
  bool b_is_broadcast = false;
  T* out = nullptr;
  size_t n = 0;
};

// c = a * b, where a row of a is the bits of some bytes. For each half of a byte, b has the sums of
// its four rows under all 16 patterns of bits, so nothing is multiplied.
struct BitProduct {
  const uint8_t* const* a_rows = nullptr;
  float* const* c_rows = nullptr;  // With room for `n` cells.
  size_t m = 0;
  size_t bytes = 0;
  size_t n = 0;  // A multiple of `Kernels::bit_product_width`.
  // For each group of that many columns: each byte, its low and then its high half, each pattern.
  const float* sums = nullptr;
};

// Gives a number for each pair of vectors of `length` cells.
template <typename Cell, typename T>
using PairKernel = void (*)(const void* const* a, const Cell* const* b, size_t pairs, size_t length,
                            T* out);

// What a fold starts from.
template <typename T>
constexpr T FoldIdentity(Aggregator aggregator) {
  if (aggregator == Aggregator::kMax) return -std::numeric_limits<T>::infinity();
  if (aggregator == Aggregator::kMin) return std::numeric_limits<T>::infinity();
  return aggregator == Aggregator::kProd ? 1 : 0;
}

// The kernels that work in one precision.
template <typename T>
struct KernelsOf {
  // By ScalarOp; null where libm is called for each cell.
  std::array<StripKernel, static_cast<size_t>(ScalarOp::kToInt8) + 1> apply{};
  // then(first(0, 1), 2), by `first` and by `then`; null but for the commonest pairs.
  std::array<std::array<StripKernel, static_cast<size_t>(ScalarOp::kRelu) + 1>,
             static_cast<size_t>(ScalarOp::kMultiply) + 1>
      chain{};
  StripKernel select = nullptr;  // if(0, 1, 2).
  // By CellType. These and the rest need no padding.
  std::array<void (*)(const void* cells, T* out, size_t count), 4> convert{};

  // By Aggregator, for sum, prod, max and min. The first folds `rows` rows of `width` cells into
  // the `width` totals, in order. The second gives a total for each of `count` equal stretches.
  std::array<void (*)(const T* values, size_t rows, size_t width, T* totals), 7> fold_rows{};
  std::array<void (*)(const T* values, size_t count, size_t length, T* totals), 7> fold_runs{};

  size_t panel_width = 0;
  void (*gemm)(const Gemm<T>&) = nullptr;
  // For a b of few columns, with each two cells of a column side by side in its panel, and an a of
  // one run of even length. Null where that is no faster.
  void (*paired_gemm)(const Gemm<T>&) = nullptr;
  // By the CellType of a, which is widened as it is read; null where that is not worth the code.
  std::array<PairKernel<T, T>, 4> dot{};
  void (*lane_product)(const LaneProduct<T>&) = nullptr;
};

// Of a row of scores: the highest, and the sum of e to the power of each less that.
struct Powers {
  float highest;
  float sum;
};

struct ForestTile;

// The vector kernels for one instruction set. In all of them a cell's result does not depend on
// its place in a vector or on the other rows of the call.
struct Kernels {
  std::string instruction_set;
  int64_t target = 0;  // Highway's bit for it.
  KernelsOf<float> floats;
  KernelsOf<double> doubles;
  // The number of bits in which the bytes of each pair differ.
  PairKernel<int8_t, float> hamming = nullptr;
  // Null where there are no vectors. Takes up to `forest_tile` documents.
  void (*sweep_forest)(const ForestTile&) = nullptr;
  size_t forest_tile = 0;

  size_t bit_product_width = 0;
  void (*bit_product)(const BitProduct&) = nullptr;

  // Replaces `scores * scale + bias` by those powers. The count is a whole number of strips'
  // padding.
  Powers (*exponentiate)(float* scores, const float* bias, size_t count, float scale) = nullptr;

  void (*narrow_to_bytes)(const float* values, int8_t* out, size_t count) = nullptr;
  // By ByteKernel::left_size, less 1. Copies a row as that kernel reads it, and returns its sum.
  std::array<int32_t (*)(const int8_t* row, size_t count, void* out), 2> load_bytes{};
  ByteKernel widening_bytes;  // The one that needs no instruction of its own.
  ByteKernel vnni_bytes;
  // By CellType, for double and float.
  std::array<void (*)(const Centring&, size_t count, void* out), 2> centre{};

  RoughKernels rough;

  template <typename T>
  const KernelsOf<T>& Of() const {
    if constexpr (std::is_same_v<T, float>) {
      return floats;
    } else {
      return doubles;
    }
  }
};

// For each instruction set that both this build and this processor have, best first.
const std::vector<Kernels>& AvailableKernels();

// Each fills in its share, for `kernels.target`.
void ChooseCellKernels(Kernels& kernels);
void ChooseMatrixKernels(Kernels& kernels);
void ChooseProductKernels(Kernels& kernels);
void ChooseTransformerKernels(Kernels& kernels);
void ChooseRoughKernels(Kernels& kernels);
void ChooseForestKernel(Kernels& kernels);

// Calls `visit` with a float or a double.
template <typename Visitor>
decltype(auto) VisitPrecision(CellType precision, Visitor&& visit) {
  return precision == CellType::kDouble ? visit(double{}) : visit(float{});
}

}  // namespace rankex

#endif  // RANKEX_EVAL_KERNELS_KERNELS_H_
