#include "eval/instructions/integer_product.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "eval/instructions/cell_instructions.h"
#include "eval/kernels/byte_kernels.h"
#include "eval/runtime/interrupt.h"
#include "optimizer/integer_products.h"

namespace rankex {
namespace {

// A chunk of the left matrix is read once for each panel, and should fit the second-level cache
// beside the sums of a few panels.
constexpr size_t kByteChunkBytes = 288 << 10;
constexpr size_t kColumnsAtOnce = 384;

// The right matrix, as its kernel reads it: the sum of each column as a double, and the panels.
struct ByteLayout {
  size_t sums_bytes() const { return padded_n * sizeof(double); }
  size_t bytes() const { return sums_bytes() + padded_n * padded_depth; }

  const ByteKernel* kernel;
  size_t n;
  size_t depth;
  size_t padded_n = RoundUp(n, kernel->panel_width);
  size_t padded_depth = RoundUp(depth, kernel->depth_unit);
};

Cells EmitNewPack(Emitter& emitter, const Cells& b, const Dimensions& reduced,
                  const Dimensions& right, const ByteLayout& layout) {
  Cells packed = emitter.NewCells(b.frame, CellType::kInt8, {{"packed", layout.bytes()}});
  const auto run = [=, depths = OffsetsOf(b.Collapse(reduced)),
                    columns = OffsetsOf(b.Collapse(right)),
                    count = emitter.CountOf(b.frame)](Machine& machine) {
    auto* out = machine.Write<int8_t>(packed.data, machine.Count(count), layout.bytes());
    for (size_t r = 0; r < machine.Count(count); ++r, out += layout.bytes()) {
      std::fill_n(out, layout.bytes(), 0);
      const auto* from = Rows(machine, b).At<int8_t>(r);
      for (size_t j = 0; j < layout.n; ++j) {
        int64_t sum = 0;
        for (size_t k = 0; k < layout.depth; ++k) {
          sum += out[layout.sums_bytes() + layout.kernel->PlaceOf(k, j, layout.padded_depth)] =
              from[depths[k] + columns[j]];
        }
        reinterpret_cast<double*>(out)[j] = static_cast<double>(sum);
      }
    }
  };
  emitter.Emit({.kernel = "pack",
                .description = absl::StrCat("$0 as panels of ", layout.kernel->panel_width,
                                            " columns of bytes"),
                .frame = b.frame,
                .reads = b,
                .writes = packed.data,
                .cost = static_cast<double>(layout.bytes()),
                .run = run});
  return packed;
}

Cells EmitPack(Emitter& emitter, const Cells& b, const Dimensions& reduced, const Dimensions& right,
               const ByteLayout& layout) {
  std::vector<int64_t> key = {-1,      b.data,   b.map,
                              b.frame, b.offset, static_cast<int64_t>(b.row_stride)};
  for (const Dimensions* group : {&reduced, &right}) {
    for (const Axis& axis : b.Collapse(*group))
      key.insert(key.end(), {static_cast<int64_t>(axis.size), axis.stride});
    key.push_back(0);
  }
  return emitter.Once(key, [&] { return EmitNewPack(emitter, b, reduced, right, layout); });
}

// sum((a - za) * (b - zb)) is sum(a * b) - za * sum(b) - zb * sum(a - za).
struct IntegerProduct {
  // Rows of a that have the same right matrix.
  struct Chunk {
    const int8_t* packed = nullptr;
    const double* b_zeros = nullptr;
    std::byte* out = nullptr;
    size_t m = 0;
    double a_zeros[kMostGemmRows];
    double a_sums[kMostGemmRows];
  };

  size_t row_bytes() const { return layout.padded_depth * layout.kernel->left_size; }

  void Run(Machine& machine) const {
    const size_t rows = machine.Count(count);
    Chunk chunk;
    chunk.out = machine.Write(result.data, rows, m * layout.n * CellSize(result.cell_type));
    auto* left = machine.Borrow<std::byte>(Machine::kFirst, chunk_rows, row_bytes());
    const Rows a_rows(machine, a);
    const Rows a_zero_rows(machine, a_zero);
    Walk a_walk(a_left);
    Walk zero_walk(zero_left);
    for (size_t r = 0; r < rows; ++r) {
      const auto* matrix = Rows(machine, packed).At<int8_t>(r);
      const auto* zeros = Rows(machine, b_zero).At<double>(r);
      if (matrix != chunk.packed || zeros != chunk.b_zeros) Flush(machine, left, chunk);
      chunk.packed = matrix;
      chunk.b_zeros = zeros;
      for (size_t i = 0; i < m; ++i, a_walk.Next(), zero_walk.Next()) {
        const double zero = a_zero_rows.At<double>(r)[zero_walk.offset()];
        const int32_t sum = kernels->load_bytes[layout.kernel->left_size - 1](
            a_rows.At<int8_t>(r) + a_walk.offset(), layout.depth, left + chunk.m * row_bytes());
        chunk.a_zeros[chunk.m] = zero + layout.kernel->left_offset();
        chunk.a_sums[chunk.m] = sum - zero * static_cast<double>(layout.depth);
        if (++chunk.m == chunk_rows) Flush(machine, left, chunk);
      }
    }
    Flush(machine, left, chunk);
  }

  void Flush(Machine& machine, const std::byte* left, Chunk& chunk) const {
    const size_t cell_size = CellSize(result.cell_type);
    ByteGemm job = {.a = left,
                    .m = RoundUp(chunk.m, layout.kernel->row_unit),
                    .depth = layout.padded_depth,
                    .c = machine.Borrow<int32_t>(Machine::kSecond, chunk_rows, kColumnsAtOnce),
                    .panel = machine.Borrow<int16_t>(Machine::kThird, layout.padded_depth,
                                                     layout.kernel->panel_width)};
    for (size_t first = 0; chunk.m > 0 && first < layout.n; first += kColumnsAtOnce) {
      job.n = std::min(kColumnsAtOnce, layout.padded_n - first);
      job.packed_b = chunk.packed + layout.sums_bytes() + first * layout.padded_depth;
      layout.kernel->multiply(job);
      for (size_t i = 0; i < chunk.m; ++i) {
        kernels->centre[static_cast<size_t>(result.cell_type)](
            {job.c + i * job.n, reinterpret_cast<const double*>(chunk.packed) + first,
             chunk.b_zeros + first, chunk.a_zeros[i], chunk.a_sums[i]},
            std::min(kColumnsAtOnce, layout.n - first),
            chunk.out + (i * layout.n + first) * cell_size);
      }
      CountWork(job.m * job.n * job.depth);
    }
    chunk.out += std::exchange(chunk.m, 0) * layout.n * cell_size;
  }

  ByteLayout layout;
  const Kernels* kernels = nullptr;
  Cells a;
  Cells a_zero;
  Cells packed;
  Cells b_zero;
  Cells result;
  size_t m = 1;
  size_t chunk_rows = 0;
  Axes a_left;
  Axes zero_left;
  Slot count = kNoSlot;
};

}  // namespace

Cells EmitIntegerProduct(Emitter& emitter, FrameId frame, const Node& node,
                         const std::vector<Cells>& operands) {
  const Dimensions shape = node.type->indexed_dimensions();
  const TensorType& b_type = emitter.graph().type(node.operands[kRightBytes]);
  const Dimensions left = Select(shape, b_type.dimension_names(), false);
  const Dimensions right = Select(shape, b_type.dimension_names(), true);
  const Dimensions reduced =
      Select(b_type.indexed_dimensions(), node.type->dimension_names(), false);
  const auto stored = [&](size_t i, const Dimensions& outer, const Dimensions& inner,
                          CellType type) {
    const Cells& cells = operands[i];
    if (cells.cell_type == type && cells.IsContiguous(inner)) return cells;
    return Materialize(emitter, cells, Chain(cells.Varying(outer), inner), type);
  };
  const ByteLayout layout = {&ByteKernelsFor(emitter.kernels()).front(), CellsOf(right),
                             CellsOf(reduced)};
  IntegerProduct job = {
      .layout = layout,
      .kernels = &emitter.kernels(),
      .a = emitter.Import(stored(kLeftBytes, left, reduced, CellType::kInt8), frame),
      .a_zero = emitter.Import(stored(kLeftZero, left, {}, CellType::kDouble), frame),
      .packed =
          emitter.Import(EmitPack(emitter, operands[kRightBytes], reduced, right, layout), frame),
      .b_zero = emitter.Import(stored(kRightZero, {}, right, CellType::kDouble), frame),
      .result = emitter.NewCells(frame, node.type->cell_type(), Chain(left, right)),
      .m = CellsOf(left),
      .count = emitter.CountOf(frame)};
  job.chunk_rows = std::clamp(kByteChunkBytes / job.row_bytes() / kByteRowUnit * kByteRowUnit,
                              kByteRowUnit, kMostGemmRows);
  job.a_left = job.a.Collapse(left);
  job.zero_left = job.a_zero.Collapse(left);
  emitter.Emit(
      {.kernel = "int8-gemm",
       .description = absl::StrCat("sum over ", ShapeText(reduced),
                                   " of ($0 - $1) * ($2 - $3), with ", layout.kernel->name),
       .frame = frame,
       .reads = {job.a, job.a_zero, job.packed, job.b_zero},
       .writes = job.result.data,
       .cost = static_cast<double>(job.m * layout.n * layout.depth),
       .run = [job](Machine& machine) { job.Run(machine); }});
  return job.result;
}

}  // namespace rankex
