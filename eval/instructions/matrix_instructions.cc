#include "eval/instructions/matrix_instructions.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "eval/instructions/table_rows.h"
#include "eval/runtime/interrupt.h"

namespace rankex {
namespace {

// Rows of the left matrix are multiplied a chunk at a time. A chunk should fit the second-level
// cache, since it is read once for each panel, and be whole tiles.
constexpr size_t kChunkBytes = 256 << 10;

// The most columns that a panel has: two vectors of 16 floats.
constexpr size_t kWidestPanel = 32;

// The left matrix, and the order in which its rows are summed.
struct LeftMatrix {
  LeftMatrix(Emitter& emitter, FrameId frame, const Product& product, Dimensions order)
      : cells(product.a), reduced(cells.OutermostFirst(std::move(order))) {
    // Windows are read where they lie. Scattered cells are better copied, unless they are many.
    const Dimensions whole =
        Chain(cells.Varying(Select(product.shape, product.reduced, false)), reduced);
    const Axis inner = cells.Collapse(reduced).back();
    const bool scattered = inner.stride != 1 && CellsOf(whole) <= (size_t{1} << 24);
    // Narrow cells are widened a chunk at a time, which then is in the cache, if a row is one run.
    if (scattered || (cells.cell_type != product.precision && !cells.IsContiguous(reduced))) {
      cells = Materialize(emitter, cells, whole, product.precision);
    }
    cells = emitter.Import(cells, frame);
    Axes axes = cells.Collapse(reduced);
    if (axes.back().stride == 1) {
      run_length = axes.back().size;
      axes.pop_back();
    }
    run_offsets = OffsetsOf(axes);
    is_cold = run_offsets.size() == 1 && IsReadFromColumn(emitter, cells);
    const size_t row_bytes = CellsOf(reduced) * CellSize(product.precision);
    chunk = std::clamp<size_t>(kChunkBytes / row_bytes / 12 * 12, 24, kMostGemmRows);
  }

  // Chooses KernelsOf::paired_gemm if it can be used. That sums in another order, so the choice
  // must not follow the number of columns, which padding changes.
  void PairCells(const Kernels& kernels, CellType precision) {
    is_paired = precision == CellType::kFloat && kernels.floats.paired_gemm != nullptr &&
                run_offsets.size() == 1 && run_length % 2 == 0;
  }

  template <typename T>
  Gemm<T> Job() const {
    return {.run_offsets = run_offsets.data(),
            .runs = run_offsets.size(),
            .run_length = run_length,
            .next_cell_size = CellSize(cells.cell_type)};
  }

  // Runs the job on these `job.m` rows, as they are stored.
  template <typename T>
  void Multiply(Machine& machine, const KernelsOf<T>& kernels, const std::byte* const* rows,
                Gemm<T> job) const {
    const size_t row_bytes = run_length * CellSize(cells.cell_type);
    // Rows that lie back to back are followed by the next ones to be multiplied.
    const std::byte* end = rows[job.m - 1] + row_bytes;
    if (is_cold && end == rows[0] + job.m * row_bytes) job.next_rows = end;
    const bool widens = CellSize(cells.cell_type) != sizeof(T);
    T* wide = widens ? machine.Borrow<T>(Machine::kSecond, job.m, run_length) : nullptr;
    const T* a_rows[kMostGemmRows];
    for (size_t i = 0; i < job.m; ++i) {
      a_rows[i] = widens ? wide + i * run_length : reinterpret_cast<const T*>(rows[i]);
      if (!widens) continue;
      kernels.convert[static_cast<size_t>(cells.cell_type)](rows[i], wide + i * run_length,
                                                            run_length);
    }
    job.a_rows = a_rows;
    (is_paired ? kernels.paired_gemm : kernels.gemm)(job);
  }

  Cells cells;
  Dimensions reduced;
  std::vector<int64_t> run_offsets;
  size_t run_length = 1;
  size_t chunk = 0;
  bool is_cold = false;
  bool is_paired = false;
};

// Lays out the right matrix as the kernel reads it.
struct Packer {
  Packer(Emitter& emitter, const Product& product, const Dimensions& reduced,
         const Dimensions& right)
      : cells(product.b), width(VisitPrecision(product.precision, [&](auto cell) {
          return emitter.kernels().Of<decltype(cell)>().panel_width;
        })) {
    if (cells.cell_type != product.precision) {
      cells = Materialize(emitter, cells, cells.Varying(product.shape), product.precision);
    }
    depths = OffsetsOf(cells.Collapse(reduced));
    columns = OffsetsOf(cells.Collapse(right));
  }

  // Packs the columns of `count` rows side by side, each from `start` on.
  template <typename T>
  T* Pack(const Rows& rows, size_t first, size_t count, int64_t start, T* out) const {
    const size_t n = count * columns.size();
    for (size_t panel = 0; panel < n; panel += width) {
      const size_t filled = std::min(width, n - panel);
      const T* from[kWidestPanel];
      bool adjacent = filled == width;
      for (size_t j = 0, c = panel; j < filled; ++j, ++c) {
        from[j] = rows.At<T>(first + c / columns.size()) + start + columns[c % columns.size()];
        adjacent = adjacent && from[j] == from[0] + j;
      }
      if (is_paired) {
        out = PackPairs(absl::MakeConstSpan(from, filled), out);
        continue;
      }
      for (const int64_t depth : depths) {
        if (adjacent) {
          std::copy_n(from[0] + depth, width, out);
        } else {
          for (size_t j = 0; j < filled; ++j) out[j] = from[j][depth];
          if (filled < width) std::fill(out + filled, out + width, 0);
        }
        out += width;
      }
    }
    return out;
  }

  template <typename T>
  T* PackPairs(absl::Span<const T* const> from, T* out) const {
    for (size_t k = 0; k < depths.size(); k += 2, out += 2 * width) {
      for (size_t i = 0; i < 2 * from.size(); ++i) out[i] = from[i / 2][depths[k + i % 2]];
      std::fill(out + 2 * from.size(), out + 2 * width, 0);
    }
    return out;
  }

  size_t PackedSize(size_t rows) const {
    return RoundUp(rows * columns.size(), width) * depths.size();
  }

  Cells cells;
  size_t width;
  std::vector<int64_t> depths;
  std::vector<int64_t> columns;
  bool is_paired = false;  // As LeftMatrix::is_paired.
};

Cells EmitNewPack(Emitter& emitter, const Product& product, const ProductShape& shape,
                  const Dimensions& reduced) {
  Packer packer(emitter, product, reduced, shape.right);
  const FrameId frame = packer.cells.frame;
  const size_t size = CellsOf(shape.shared) * packer.PackedSize(1);
  Cells packed = emitter.NewCells(frame, product.precision, {{"packed", size}});
  emitter.Emit({.kernel = "pack",
                .description = absl::StrCat("$0 as panels of ", packer.width, " columns"),
                .frame = frame,
                .reads = packer.cells,
                .writes = packed.data,
                .cost = static_cast<double>(size),
                .run = [=, starts = OffsetsOf(packer.cells.Collapse(shape.shared)),
                        count = emitter.CountOf(frame)](Machine& machine) {
                  VisitPrecision(packed.cell_type, [&](auto cell) {
                    auto* out =
                        machine.Write<decltype(cell)>(packed.data, machine.Count(count), size);
                    const Rows rows(machine, packer.cells);
                    for (size_t r = 0; r < machine.Count(count); ++r) {
                      for (const int64_t start : starts) out = packer.Pack(rows, r, 1, start, out);
                    }
                    // The slot's count says whether a matrix for all rows is finite.
                    const auto finite = [](auto value) { return std::isfinite(value); };
                    machine.SetCount(packed.data,
                                     frame == kUnitFrame && std::all_of(out - size, out, finite));
                  });
                }});
  return packed;
}

// The steps of an unrolled loop all multiply by the same weights, which are packed once.
Cells EmitPack(Emitter& emitter, const Product& product, const ProductShape& shape,
               const Dimensions& reduced) {
  const Cells& b = product.b;
  std::vector<int64_t> key = {b.data,
                              b.map,
                              b.frame,
                              b.offset,
                              static_cast<int64_t>(b.row_stride),
                              static_cast<int64_t>(product.precision)};
  for (const Dimensions* group : {&shape.shared, &reduced, &shape.right}) {
    for (const Axis& axis : b.Collapse(*group)) {
      key.insert(key.end(), {static_cast<int64_t>(axis.size), axis.stride});
    }
    key.push_back(0);
  }
  return emitter.Once(key, [&] { return EmitNewPack(emitter, product, shape, reduced); });
}

struct MatrixProduct {
  template <typename T>
  void Run(Machine& machine, const KernelsOf<T>& kernels) const {
    const size_t rows = machine.Count(count);
    T* out = machine.Write<T>(result, rows, batches * m * n);
    const std::byte* a_rows[kMostGemmRows];
    const T* bias_rows[kMostGemmRows];
    T* c_rows[kMostGemmRows];
    Gemm<T> job = left.Job<T>();
    job.c_rows = c_rows;
    job.n = n;
    job.bias_rows = has_bias ? bias_rows : nullptr;
    job.relu = activation == ScalarOp::kRelu;
    job.b_is_finite = machine.Count(packed.data) != 0;
    const auto flush = [&] {
      if (job.m > 0) left.Multiply(machine, kernels, a_rows, job);
      CountWork(job.m * packed_size);
      job.m = 0;
    };
    const Rows a(machine, left.cells);
    const auto a_width = static_cast<int64_t>(CellSize(left.cells.cell_type));
    const Rows b(machine, packed);
    const Rows addends(machine, bias);
    Walk a_batch(a_shared);
    Walk a_row(a_left);
    Walk bias_batch(bias_shared);
    Walk bias_row(bias_left);
    for (size_t batch = 0; batch < batches; ++batch, a_batch.Next(), bias_batch.Next()) {
      for (size_t r = 0; r < rows; ++r) {
        // Rows that share their right matrix share their chunks.
        const T* matrix = b.At<T>(r) + batch * packed_size;
        if (matrix != job.packed_b) flush();
        job.packed_b = matrix;
        for (size_t i = 0; i < m; ++i, a_row.Next(), bias_row.Next()) {
          a_rows[job.m] = a.At(r) + (a_batch.offset() + a_row.offset()) * a_width;
          if (has_bias)
            bias_rows[job.m] = addends.At<T>(r) + bias_batch.offset() + bias_row.offset();
          c_rows[job.m] = out + ((r * batches + batch) * m + i) * n;
          if (++job.m == left.chunk) flush();
        }
      }
    }
    flush();
    if (!activation || job.relu) return;
    const size_t cells = rows * batches * m * n;
    std::fill(out + cells, out + RoundUp(cells, kStripPadding), 0);
    const Strip operands[] = {{out}, {out}, {out}};
    kernels.apply[static_cast<size_t>(*activation)](operands, out, RoundUp(cells, kStripPadding));
  }

  LeftMatrix left;
  Cells packed;
  size_t packed_size = 0;
  size_t batches = 1;
  size_t m = 1;
  size_t n = 1;
  Axes a_shared;
  Axes a_left;
  bool has_bias = false;
  Cells bias;
  Axes bias_shared;
  Axes bias_left;
  std::optional<ScalarOp> activation;
  Slot count = kNoSlot;
  Slot result = kNoSlot;
};

struct FloatsTimesTable {
  template <typename T>
  void Run(Machine& machine, const KernelsOf<T>& kernels) const {
    const std::byte* a_rows[kMostGemmRows];
    Gemm<T> job = left.Job<T>();
    job.n = rows.Width(machine);
    job.packed_b = machine.Read<T>(packed);
    const Rows a(machine, left.cells);
    // With few columns each row is read only a few times, and a small chunk stays in the cache.
    const size_t chunk = job.n <= 4 * kernels.panel_width ? 24 : left.chunk;
    rows.Run(machine, kernels, chunk, job.n,
             [&](absl::Span<const uint32_t> numbers, T* const* c_rows) {
               for (job.m = 0; job.m < numbers.size(); ++job.m)
                 a_rows[job.m] = a.At(numbers[job.m]);
               job.c_rows = c_rows;
               left.Multiply(machine, kernels, a_rows, job);
             });
  }

  TableRows rows;
  LeftMatrix left;
  Slot packed = kNoSlot;
};

template <typename Job>
std::function<void(Machine&)> Runner(Job job, CellType precision, const Kernels& kernels) {
  return [job = std::move(job), precision, kernels = &kernels](Machine& machine) {
    VisitPrecision(precision, [&](auto cell) { job.Run(machine, kernels->Of<decltype(cell)>()); });
  };
}

// Each of these two emits the work on the table, and completes the product's instruction, with the
// cost of one multiplication.

void MatrixTimesTable(Emitter& emitter, const TableProduct& table, const TableRows& rows,
                      const Dimensions& reduced, const Dimensions& right, Instruction& product) {
  FloatsTimesTable job{rows, LeftMatrix(emitter, table.frame, table.product, reduced),
                       emitter.NewSlot()};
  job.left.PairCells(emitter.kernels(), table.product.precision);
  Packer packer(emitter, table.product, job.left.reduced, right);
  packer.is_paired = job.left.is_paired;
  packer.cells = emitter.Import(packer.cells, table.table.subspaces);
  emitter.Emit(
      {.kernel = "pack",
       .description = absl::StrCat("the subspaces of $0 as panels of ", packer.width, " columns"),
       .frame = table.table.subspaces,
       .reads = packer.cells,
       .writes = job.packed,
       .cost = static_cast<double>(CellsOf(table.product.shape)),
       .run = [packer, out = job.packed, count = rows.table_count](Machine& machine) {
         VisitPrecision(packer.cells.cell_type, [&](auto cell) {
           const size_t subspaces = machine.Count(count);
           packer.Pack(Rows(machine, packer.cells), 0, subspaces, 0,
                       machine.Write<decltype(cell)>(out, packer.PackedSize(subspaces)));
         });
       }});
  product.kernel = "gemm";
  product.reads.Add(job.left.cells);
  product.reads.Add(job.packed);
  product.cost = 2;
  product.run = Runner(job, table.product.precision, emitter.kernels());
}

void BitsTimesTable(Emitter& emitter, const TableProduct& table, const TableRows& rows,
                    const Dimensions& reduced, const Dimensions& right, Instruction& product) {
  const Kernels* kernels = &emitter.kernels();
  const size_t width = kernels->bit_product_width;
  const size_t bytes = CellsOf(reduced) / 8;
  const Cells weights = Compact(emitter, table.product.b, table.table.subspaces,
                                Chain(right, reduced), CellType::kFloat);
  const Slot sums = emitter.NewSlot();
  const auto tabulate = [=, flip = table.bits->highest_first ? 7 : 0](Machine& machine) {
    const size_t n = rows.Width(machine);
    const auto* columns = Rows(machine, weights).At<float>(0);
    auto* out = machine.Write<float>(sums, RoundUp(n, width), 32 * bytes);
    for (size_t first = 0; first < n; first += width) {
      for (size_t half = 0; half < 2 * bytes; ++half, out += 16 * width) {
        std::fill_n(out, 16 * width, 0.0F);
        for (size_t c = 0; c < std::min(width, n - first); ++c) {
          const float* column = columns + (first + c) * 8 * bytes;
          // Each bit doubles the patterns. One that is not set still multiplies: 0 * inf is NaN.
          for (size_t bit = 0; bit < 4; ++bit) {
            const float weight = column[(4 * half + bit) ^ flip];
            for (size_t pattern = 0; pattern < size_t{1} << bit; ++pattern) {
              out[(pattern + (size_t{1} << bit)) * width + c] = out[pattern * width + c] + weight;
              out[pattern * width + c] += 0 * weight;
            }
          }
        }
      }
    }
  };
  emitter.Emit({.kernel = "tabulate",
                .description = "the sums of $0 under each pattern of four bits",
                .frame = table.table.subspaces,
                .reads = weights,
                .writes = sums,
                .cost = 8 * static_cast<double>(CellsOf(table.product.shape)),
                .run = tabulate});
  const Cells packed = emitter.Import(table.bits->bytes, table.frame);
  const auto run = [=](Machine& machine) {
    const uint8_t* a_rows[kMostGemmRows];
    BitProduct job{.a_rows = a_rows,
                   .bytes = bytes,
                   .n = RoundUp(rows.Width(machine), width),
                   .sums = machine.Read<float>(sums)};
    const Rows a(machine, packed);
    rows.Run(machine, kernels->floats, kMostGemmRows, job.n,
             [&](absl::Span<const uint32_t> numbers, float* const* c_rows) {
               for (job.m = 0; job.m < numbers.size(); ++job.m)
                 a_rows[job.m] = a.At<uint8_t>(numbers[job.m]);
               job.c_rows = c_rows;
               kernels->bit_product(job);
             });
  };
  product.kernel = "lookup";
  product.reads.Add(packed);
  product.reads.Add(sums);
  product.cost = 0.25;
  product.run = run;
}

}  // namespace

Cells EmitMatrixProduct(Emitter& emitter, FrameId frame, Product& product,
                        const ProductShape& shape) {
  MatrixProduct job{LeftMatrix(emitter, frame, product, shape.reduced)};
  const Cells packed = EmitPack(emitter, product, shape, job.left.reduced);
  job.packed = emitter.Import(packed, frame);
  job.batches = CellsOf(shape.shared);
  job.packed_size =
      emitter.listing().slots[packed.data].row_bytes / CellSize(product.precision) / job.batches;
  job.m = CellsOf(shape.left);
  job.n = CellsOf(shape.right);
  job.a_shared = job.left.cells.Collapse(shape.shared);
  job.a_left = job.left.cells.Collapse(shape.left);
  std::string description = absl::StrCat("sum over ", ShapeText(shape.reduced), " of $0 * $1");

  if (product.bias) {
    const Dimensions whole =
        Chain(product.bias->Varying(Chain(shape.shared, shape.left)), shape.right);
    job.bias = *std::exchange(product.bias, std::nullopt);
    if (job.bias.cell_type != product.precision || !job.bias.IsContiguous(shape.right)) {
      job.bias = Materialize(emitter, job.bias, whole, product.precision);
    }
    job.has_bias = true;
    job.bias = emitter.Import(job.bias, frame);
    job.bias_shared = job.bias.Collapse(shape.shared);
    job.bias_left = job.bias.Collapse(shape.left);
    description += ", plus $2";
  }
  const auto has_kernel = [&](auto cell) {
    return emitter.kernels().Of<decltype(cell)>().apply[static_cast<size_t>(*product.activation)] !=
           nullptr;
  };
  if (product.activation && VisitPrecision(product.precision, has_kernel)) {
    job.activation = std::exchange(product.activation, std::nullopt);
    absl::StrAppend(&description, ", then ", Info(*job.activation).name,
                    Info(*job.activation).symbol);
  }

  Cells result = emitter.NewCells(frame, product.precision,
                                  Chain(Chain(shape.shared, shape.left), shape.right));
  job.count = emitter.CountOf(frame);
  job.result = result.data;
  emitter.Emit(
      {.kernel = "gemm",
       .description = description,
       .frame = frame,
       .reads = {job.left.cells, job.packed, job.bias},
       .writes = result.data,
       .cost = 2.0 * static_cast<double>(job.batches * job.m * job.n * CellsOf(shape.reduced)),
       .run = Runner(job, product.precision, emitter.kernels())});
  return result;
}

Slot EmitTableProduct(Emitter& emitter, const TableProduct& table) {
  const Dimensions reduced = Select(table.product.shape, table.product.reduced, true);
  const Dimensions right = Select(table.product.shape, table.product.reduced, false);
  TableRows rows{.subspace_size = CellsOf(right),
                 .depth = CellsOf(reduced),
                 .count = emitter.CountOf(table.frame),
                 .table_count = emitter.CountOf(table.table.subspaces),
                 .result = emitter.NewSlot()};
  Instruction instruction = {
      .description = absl::StrCat("sum over ", ShapeText(reduced), " of $0 * each subspace of $1"),
      .frame = table.frame,
      .reads = rows.table_count};
  if (table.groups) rows.FoldGroups(emitter, *table.groups, table.aggregator, instruction);
  (table.bits ? BitsTimesTable : MatrixTimesTable)(emitter, table, rows, reduced, right,
                                                   instruction);
  instruction.writes = rows.result;
  instruction.cost *=
      emitter.frame(table.table.subspaces).rows * static_cast<double>(CellsOf(table.product.shape));
  emitter.Emit(std::move(instruction));
  return rows.result;
}

}  // namespace rankex
