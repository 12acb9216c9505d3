#include "eval/instructions/product_instructions.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "eval/instructions/matrix_instructions.h"
#include "eval/runtime/interrupt.h"
#include "optimizer/regions.h"

namespace rankex {
namespace {

// A matrix with fewer columns than this wastes most of a panel.
constexpr size_t kFewestColumns = 4;
// A shorter sum or a shorter run of lanes is faster in a cell program.
constexpr size_t kShortestVector = 8;

// Whether `x` is known earlier than `y`, or is the same for more rows, and so is the one to pack.
bool IsEarlier(const Emitter& emitter, const Cells& x, const Cells& y) {
  const auto rank = [&](const Cells& cells) {
    return std::pair(emitter.frame(cells.frame).depth, TierOf(emitter.StageOf(cells.data)));
  };
  return rank(x) < rank(y);
}

ProductShape SortDimensions(const Product& product) {
  ProductShape shape;
  for (const Dimension& dimension : product.shape) {
    if (dimension.size == 1) continue;
    const bool reduced = absl::c_linear_search(product.reduced, dimension.name);
    const bool in_a = product.a.Stride(dimension.name) != 0;
    const bool in_b = product.b.Stride(dimension.name) != 0;
    (reduced ? shape.reduced
     : !in_b ? shape.left
     : in_a  ? shape.shared
             : shape.right)
        .push_back(dimension);
  }
  return shape;
}

// Calls a kernel on pairs of contiguous vectors, one pair for each cell of the result. The kernel
// takes the cells of a and of b as these types.
template <typename Cell, typename T>
Cells EmitPairs(Emitter& emitter, FrameId frame, const Product& product, CellType a_type,
                CellType b_type, Instruction instruction, PairKernel<Cell, T> kernel) {
  const Dimensions kept = Select(product.shape, product.reduced, false);
  const Dimensions reduced = Select(product.shape, product.reduced, true);
  const auto vectors = [&](Cells cells, CellType cell_type) {
    if (cells.cell_type != cell_type || !cells.IsContiguous(reduced)) {
      cells = Materialize(emitter, cells, Chain(cells.Varying(kept), reduced), cell_type);
    }
    return emitter.Import(cells, frame);
  };
  const Cells a = vectors(product.a, a_type);
  const Cells b = vectors(product.b, b_type);
  Cells result = emitter.NewCells(frame, product.precision, kept);
  instruction.description =
      absl::StrCat("sum over ", ShapeText(reduced), " of ", instruction.description);
  instruction.frame = frame;
  instruction.reads = {a, b};
  instruction.writes = result.data;
  instruction.cost = 2.0 * static_cast<double>(CellsOf(product.shape));
  instruction.run = [=, a_axes = a.Collapse(kept), b_axes = b.Collapse(kept), size = CellsOf(kept),
                     length = CellsOf(reduced), out = result.data,
                     count = emitter.CountOf(frame)](Machine& machine) {
    constexpr size_t kChunk = 256;
    const size_t total = machine.Count(count) * size;
    T* sums = machine.Write<T>(out, total);
    const Rows a_rows(machine, a);
    const Rows b_rows(machine, b);
    Walk a_walk(a_axes);
    Walk b_walk(b_axes);
    const auto a_width = static_cast<int64_t>(CellSize(a.cell_type));
    const void* x[kChunk];
    const Cell* y[kChunk];
    for (size_t done = 0, row = 0; done < total; done += kChunk) {
      const size_t pairs = std::min(kChunk, total - done);
      for (size_t p = 0; p < pairs; ++p) {
        x[p] = a_rows.At(row) + a_walk.offset() * a_width;
        y[p] = b_rows.At<Cell>(row) + b_walk.offset();
        if (size > 1) b_walk.Next();
        if (size == 1 || !a_walk.Next()) ++row;
      }
      kernel(x, y, pairs, length, sums + done);
      CountWork(pairs * length);
    }
  };
  emitter.Emit(std::move(instruction));
  return result;
}

// The kept dimensions that can lie across the lanes of a vector: the longest run that is contiguous
// in `a`, and in `b` is either contiguous too or absent.
Dimensions LanesOf(const Cells& a, const Cells& b, Dimensions kept) {
  std::sort(kept.begin(), kept.end(), [&](const Dimension& x, const Dimension& y) {
    return a.Stride(x.name) < a.Stride(y.name);
  });
  Dimensions lanes;
  for (const Dimension& next : kept) {
    const auto stride = static_cast<int64_t>(CellsOf(lanes));
    if (next.size == 1 || a.Stride(next.name) != stride) continue;
    const bool absent = b.Stride((lanes.empty() ? next : lanes.back()).name) == 0;
    if (b.Stride(next.name) == (absent ? 0 : stride)) lanes.insert(lanes.begin(), next);
  }
  return lanes;
}

// Lays out b as a is, if that gives them lanes in common. It costs little when b is known earlier.
void AlignLanes(Emitter& emitter, Product& product, const Dimensions& kept) {
  const Dimensions order = product.a.OutermostFirst(product.b.Varying(product.shape));
  Cells aligned;
  aligned.LayOutRowMajor(order);
  if (CellsOf(LanesOf(product.a, aligned, kept)) < kShortestVector) return;
  product.b = Materialize(emitter, product.b, order, product.precision);
}

// As in a depthwise convolution, or a vector times a matrix that is not worth packing.
Cells EmitLanes(Emitter& emitter, FrameId frame, const Product& product, const Dimensions& lanes) {
  const Dimensions reduced = Select(product.shape, product.reduced, true);
  Dimensions order = Select(product.shape, product.reduced, false);
  std::erase_if(order, [&](const Dimension& d) { return absl::c_linear_search(lanes, d); });
  const Cells a = emitter.Import(product.a, frame);
  const Cells b = emitter.Import(product.b, frame);
  const Axes a_axes = a.Collapse(order);
  const Axes b_axes = b.Collapse(order);
  const size_t lines = CellsOf(order);
  order.insert(order.end(), lanes.begin(), lanes.end());
  Cells result = emitter.NewCells(frame, product.precision, order);
  const auto run = [=, a_offsets = OffsetsOf(a.Collapse(reduced)),
                    b_offsets = OffsetsOf(b.Collapse(reduced)), width = CellsOf(lanes),
                    broadcast = b.Stride(lanes.back().name) == 0, kernels = &emitter.kernels(),
                    count = emitter.CountOf(frame)](Machine& machine) {
    VisitPrecision(result.cell_type, [&](auto cell) {
      using T = decltype(cell);
      LaneProduct<T> job{.a_offsets = a_offsets.data(),
                         .b_offsets = b_offsets.data(),
                         .k = a_offsets.size(),
                         .b_is_broadcast = broadcast,
                         .out = machine.Write<T>(result.data, machine.Count(count), lines * width),
                         .n = width};
      const Rows a_rows(machine, a);
      const Rows b_rows(machine, b);
      Walk a_walk(a_axes);
      Walk b_walk(b_axes);
      for (size_t r = 0; r < machine.Count(count); ++r) {
        for (size_t i = 0; i < lines; ++i, a_walk.Next(), b_walk.Next(), job.out += width) {
          job.a = a_rows.At<T>(r) + a_walk.offset();
          job.b = b_rows.At<T>(r) + b_walk.offset();
          kernels->Of<T>().lane_product(job);
          CountWork(width * job.k);
        }
      }
    });
  };
  emitter.Emit({.kernel = "lanes",
                .description = absl::StrCat("sum over ", ShapeText(reduced), " of $0 * $1"),
                .frame = frame,
                .reads = {a, b},
                .writes = result.data,
                .cost = 2.0 * static_cast<double>(CellsOf(product.shape)),
                .run = run});
  return result;
}

}  // namespace

std::optional<Cells> EmitProduct(Emitter& emitter, FrameId frame, Product& product) {
  const Dimensions kept = Select(product.shape, product.reduced, false);
  const Dimensions reduced = Select(product.shape, product.reduced, true);
  // The offsets of the reduced cells are listed, which for one huge sum would not pay.
  constexpr size_t kLongestListed = size_t{1} << 22;
  const bool listable = CellsOf(reduced) <= kLongestListed;

  // Failing an earlier side, b is the one with the result's last dimension.
  const bool last_in_a = !kept.empty() && product.b.Stride(kept.back().name) == 0;
  if (IsEarlier(emitter, product.a, product.b) ||
      (last_in_a && !IsEarlier(emitter, product.b, product.a))) {
    std::swap(product.a, product.b);
  }
  const ProductShape shape = SortDimensions(product);
  const bool reused =
      IsEarlier(emitter, product.b, product.a) || CellsOf(shape.left) >= kFewestColumns;
  if (listable && reused && CellsOf(shape.right) >= kFewestColumns && !shape.reduced.empty()) {
    return EmitMatrixProduct(emitter, frame, product, shape);
  }

  const bool is_long = CellsOf(reduced) >= kShortestVector;
  const bool as_vectors =
      is_long && product.a.IsContiguous(reduced) && product.b.IsContiguous(reduced);
  if (listable && !as_vectors && IsEarlier(emitter, product.b, product.a))
    AlignLanes(emitter, product, kept);
  const bool as_stored =
      product.a.cell_type == product.precision && product.b.cell_type == product.precision;
  for (int side = 0; side < 2 && listable && as_stored && !as_vectors; ++side) {
    const Dimensions lanes = LanesOf(product.a, product.b, kept);
    if (CellsOf(lanes) >= kShortestVector) return EmitLanes(emitter, frame, product, lanes);
    std::swap(product.a, product.b);
  }
  // Copying an operand into vectors must not blow it up along dimensions that it lacks.
  const auto spans = [&](const Dimension& d) {
    return product.a.Stride(d.name) != 0 && product.b.Stride(d.name) != 0;
  };
  if (!is_long || !std::all_of(shape.reduced.begin(), shape.reduced.end(), spans))
    return std::nullopt;
  return VisitPrecision(product.precision, [&](auto cell) {
    const auto& dots = emitter.kernels().Of<decltype(cell)>().dot;
    const bool widens = product.a.IsContiguous(reduced) &&
                        dots[static_cast<size_t>(product.a.cell_type)] != nullptr;
    const CellType a_type = widens ? product.a.cell_type : product.precision;
    return EmitPairs(emitter, frame, product, a_type, product.precision, {"dot", "$0 * $1"},
                     dots[static_cast<size_t>(a_type)]);
  });
}

Cells EmitHamming(Emitter& emitter, FrameId frame, const Product& product) {
  return EmitPairs(emitter, frame, product, CellType::kInt8, CellType::kInt8,
                   {"popcount", "hamming($0, $1)"}, emitter.kernels().hamming);
}

}  // namespace rankex
