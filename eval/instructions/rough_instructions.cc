#include "eval/instructions/rough_instructions.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "eval/instructions/spectral_norm.h"
#include "eval/instructions/table_rows.h"

namespace rankex {
namespace {

// What rounding a cell costs, in the operations of a matrix product.
constexpr double kRoundingCost = 10;
// Rows are rounded and multiplied in chunks that are whole tiles of every kernel.
constexpr size_t kChunk = 96;

// Gives a factor's rows as floats that lie side by side.
class RowReader {
 public:
  RowReader(Emitter& emitter, FrameId frame, const Cells& given, const FactorShape& shape)
      : cells(given), depth(CellsOf(shape.reduced)), kernels_(&emitter.kernels()) {
    if (!cells.IsContiguous(shape.reduced)) {
      cells = Materialize(emitter, cells, Chain(cells.Varying(shape.kept), shape.reduced),
                          CellType::kFloat);
    }
    cells = emitter.Import(cells, frame);
    offsets_ = OffsetsOf(cells.Collapse(shape.kept));
  }

  size_t per_row() const { return offsets_.size(); }
  size_t padded_depth() const { return RoundUp(depth, kRoughDepthUnit); }
  size_t row_bytes() const { return depth * CellSize(cells.cell_type); }

  // Rows are numbered through all those of the frame.
  const std::byte* Stored(const Rows& rows, size_t number) const {
    if (per_row() == 1) return rows.At(number);
    return rows.At(number / per_row()) +
           offsets_[number % per_row()] * static_cast<int64_t>(CellSize(cells.cell_type));
  }

  // Rounds up to kChunk rows; `job` says where to.
  template <typename Number>
  void Round(Machine& machine, RoughCell cell, Number number, Rounding job) const {
    const Rows rows(machine, cells);
    const bool converts = cells.cell_type != CellType::kFloat;
    float* converted = converts ? machine.Borrow<float>(Machine::kSecond, job.m, depth) : nullptr;
    const float* floats[kChunk];
    for (size_t i = 0; i < job.m; ++i) {
      const std::byte* stored = Stored(rows, number(i));
      floats[i] = converts ? converted + i * depth : reinterpret_cast<const float*>(stored);
      if (!converts) continue;
      kernels_->floats.convert[static_cast<size_t>(cells.cell_type)](stored, converted + i * depth,
                                                                     depth);
    }
    job.rows = floats;
    job.depth = depth;
    kernels_->rough.round(cell, job);
  }

  // Rounds `job.m` rows from the first on.
  void RoundAll(Machine& machine, RoughCell cell, const Rounding& all) const {
    const size_t cell_size = cell == RoughCell::kInt8 ? 1 : 2;
    for (size_t first = 0; first < all.m; first += kChunk) {
      const size_t start = first * padded_depth();
      Round(machine, cell, [first](size_t i) { return first + i; },
            {.m = std::min(kChunk, all.m - first),
             .cells = static_cast<std::byte*>(all.cells) + start * cell_size,
             .scales = all.scales + first,
             .reaches = all.reaches + first,
             .errors = all.errors != nullptr ? all.errors + start : nullptr});
    }
  }

  Cells cells;
  size_t depth;

 private:
  const Kernels* kernels_;
  std::vector<int64_t> offsets_;
};

// A single column is a panel of one, which leaves it as it is.
constexpr RoughKernel kBytesKernel = {.name = "bytes", .panel_width = 1};

// Writes a scale for each column, and then the panels.
struct ColumnRounder {
  void Run(Machine& machine) const {
    const size_t n = machine.Count(count) * reader.per_row();
    const size_t width = kernel->panel_width;
    const size_t pairs = reader.padded_depth() / 2;
    const bool is_thorough = is_constant && IsSpectralNormAffordable(n, reader.depth);
    std::vector<float> errors(is_thorough ? n * reader.padded_depth() : 0);
    auto* scales = machine.Write<float>(packed, RoundUp(n, width), 1 + pairs);
    auto* rounded = machine.Borrow<int32_t>(Machine::kThird, n, pairs);
    auto* reaches = machine.Borrow<float>(Machine::kFirst, n);
    std::fill_n(scales, RoundUp(n, width) * (1 + pairs), 0.0F);
    reader.RoundAll(machine, kernel->cell,
                    {.m = n,
                     .cells = rounded,
                     .scales = scales,
                     .reaches = reaches,
                     .errors = is_thorough ? errors.data() : nullptr});
    float* panels = scales + RoundUp(n, width);
    for (size_t j = 0; j < n; ++j) {
      for (size_t k = 0; k < pairs; k += kernel->abreast) {
        std::memcpy(panels + kernel->PlaceOf(k, j, pairs), rounded + j * pairs + k,
                    kernel->abreast * sizeof(int32_t));
      }
    }
    Measure(machine, absl::MakeConstSpan(reaches, n), errors);
  }

  // With a' the given row, a the exact one and ~ for rounding, the products differ by
  //
  //   (a - a') B + (a' - ~a') B + ~a' (B - ~B)
  //
  // and by what each sum in float loses, which is a share of the product of the norms.
  void Measure(Machine& machine, absl::Span<const float> reaches,
               const std::vector<float>& errors) const {
    double largest = 0;
    double squares = 0;
    for (const double reach : reaches) {
      largest = std::max(largest, reach);
      squares += reach * reach;
    }
    const double whole = std::sqrt(squares);
    if (std::isnan(whole)) largest = whole;
    const double own_share = RoundingShare(kernel->cell, reader.depth);
    double gain = whole;
    double error_gain = own_share * whole;
    if (!errors.empty()) {
      gain = BoundSpectralNorm(*kernels, Floats(machine, reaches.size()).data(), reaches.size(),
                               reader.depth);
      error_gain =
          BoundSpectralNorm(*kernels, errors.data(), reaches.size(), reader.padded_depth());
    }
    const double row_share = RoundingShare(row_cell, reader.depth);
    // Of both sums, with room for the scales and for factors that were doubles.
    const double lost = static_cast<double>(reader.depth + 16) * 0x1.1p-23;
    const auto slack = [&](double columns, double their_errors, double norm) {
      return row_share * columns + (1 + row_share) * their_errors + lost * norm;
    };
    auto* out = machine.Write<double>(measures, 4);
    out[0] = (1 + lost) * largest;
    out[1] = slack(largest, own_share * largest, largest);
    out[2] = gain + lost * whole;
    out[3] = slack(gain, error_gain, whole);
  }

  std::vector<float> Floats(const Machine& machine, size_t n) const {
    std::vector<float> columns(n * reader.depth);
    for (size_t j = 0; j < n; ++j) {
      kernels->floats.convert[static_cast<size_t>(reader.cells.cell_type)](
          reader.Stored(Rows(machine, reader.cells), j), &columns[j * reader.depth], reader.depth);
    }
    return columns;
  }

  RowReader reader;
  const Kernels* kernels = nullptr;
  const RoughKernel* kernel = nullptr;
  RoughCell row_cell = RoughCell::kInt16;
  bool is_constant = false;  // Then there is time for the tighter norms.
  Slot count = kNoSlot;
  Slot packed = kNoSlot;
  Slot measures = kNoSlot;
};

struct RoughMultiplier {
  void Run(Machine& machine) const {
    float scales[kChunk];
    float reached[kChunk];
    RoughGemm job = {.a_scales = scales,
                     .depth = reader.padded_depth(),
                     .b_scales = machine.Read<float>(packed),
                     .n = RoundUp(rows.Width(machine), kernel->panel_width)};
    job.packed_b = reinterpret_cast<const int16_t*>(job.b_scales + job.n);
    auto* all_reached = machine.Write<float>(reaches, machine.Count(rows.count), reader.per_row());
    auto* rounded = machine.Borrow<int16_t>(Machine::kThird, kChunk, job.depth);
    job.a = rounded;
    // With few columns each row is read only a few times, and a small chunk stays in the cache.
    const size_t chunk = job.n <= 4 * kernel->panel_width ? RoundUp(24, kernel->row_unit) : kChunk;
    const Rows stored(machine, reader.cells);
    const auto multiply = [&](absl::Span<const uint32_t> numbers, float* const* c_rows) {
      job.m = numbers.size();
      job.c_rows = c_rows;
      // Rows that lie back to back are followed by the next ones, of which each step fetches half.
      const size_t bytes = job.m * reader.row_bytes();
      const std::byte* end = reader.Stored(stored, numbers.back()) + reader.row_bytes();
      const bool fetches = is_cold && end == reader.Stored(stored, numbers[0]) + bytes;
      reader.Round(machine, kernel->cell, [numbers](size_t i) { return numbers[i]; },
                   {.m = job.m,
                    .cells = rounded,
                    .scales = scales,
                    .reaches = reached,
                    .next = fetches ? end : nullptr});
      for (size_t i = 0; i < job.m; ++i) all_reached[numbers[i]] = reached[i];
      const size_t fetched = std::min(bytes, job.m * job.depth * sizeof(int16_t));
      job.next = fetches ? end + fetched : nullptr;
      job.next_bytes = fetches ? bytes - fetched : 0;
      kernel->multiply(job);
    };
    rows.Run(machine, kernels->floats, chunk, job.n, multiply);
  }

  RowReader reader;
  TableRows rows;
  const Kernels* kernels = nullptr;
  const RoughKernel* kernel = nullptr;
  bool is_cold = false;
  Slot packed = kNoSlot;
  Slot reaches = kNoSlot;
};

}  // namespace

RoundedColumns EmitRoundColumns(Emitter& emitter, FrameId frame, const Cells& cells,
                                const FactorShape& shape, bool for_bytes) {
  const RoughKernel& kernel = for_bytes ? kBytesKernel : RoughKernelsFor(emitter.kernels())[0];
  const RoundedColumns columns = {{.data = emitter.NewSlot()},
                                  emitter.NewCells(kUnitFrame, CellType::kDouble, {{"m", 4}})};
  const ColumnRounder job = {
      .reader = RowReader(emitter, frame, cells, shape),
      .kernels = &emitter.kernels(),
      .kernel = &kernel,
      .row_cell = for_bytes ? RoughCell::kInt8 : kernel.cell,
      .is_constant = emitter.StageOf(cells.data) == Stage::kConstant && frame == kUnitFrame,
      .count = emitter.CountOf(frame),
      .packed = columns.packed.data,
      .measures = columns.measures.data};
  emitter.Emit(
      {.kernel = "round",
       .description = absl::StrCat("$0 for products of ", kernel.name, ", and its norms"),
       .frame = frame,
       .reads = job.reader.cells,
       .writes = {job.packed, job.measures},
       .cost = kRoundingCost * static_cast<double>(job.reader.per_row() * job.reader.depth),
       .run = [job](Machine& machine) { job.Run(machine); }});
  return columns;
}

RoundedBytes EmitRoundBytes(Emitter& emitter, FrameId frame, const Cells& cells,
                            const FactorShape& shape) {
  const RowReader reader(emitter, frame, cells, shape);
  const size_t size = reader.per_row() * reader.padded_depth();
  const RoundedBytes rounded = {emitter.NewCells(frame, CellType::kInt8, {{"bytes", size}}),
                                emitter.NewCells(frame, CellType::kFloat, shape.kept),
                                emitter.NewCells(frame, CellType::kFloat, shape.kept)};
  const auto run = [=, count = emitter.CountOf(frame)](Machine& machine) {
    const size_t m = machine.Count(count) * reader.per_row();
    reader.RoundAll(machine, RoughCell::kInt8,
                    {.m = m,
                     .cells = machine.Write(rounded.bytes.data, m, reader.padded_depth()),
                     .scales = machine.Write<float>(rounded.scales.data, m),
                     .reaches = machine.Write<float>(rounded.reaches.data, m)});
  };
  emitter.Emit({.kernel = "round",
                .description = "$0 as bytes, and its norms",
                .frame = frame,
                .reads = reader.cells,
                .writes = {rounded.bytes, rounded.scales, rounded.reaches},
                .cost = kRoundingCost * static_cast<double>(size),
                .run = run});
  return rounded;
}

Cells EmitByteProduct(Emitter& emitter, FrameId frame, const RoundedBytes& rows,
                      const FactorShape& shape, Slot packed) {
  const Cells bytes = emitter.Import(rows.bytes, frame);
  const Cells scales = emitter.Import(rows.scales, frame);
  Cells result = emitter.NewCells(frame, CellType::kFloat, shape.kept);
  const size_t per_row = CellsOf(shape.kept);
  const size_t depth = RoundUp(CellsOf(shape.reduced), kRoughDepthUnit);
  const auto run = [=, multiply = emitter.kernels().rough.byte_dots,
                    count = emitter.CountOf(frame)](Machine& machine) {
    const Rows all_bytes(machine, bytes);
    const Rows all_scales(machine, scales);
    const auto* column = machine.Read<float>(packed);
    // Rows that lie back to back are one run.
    const size_t runs = all_bytes.is_mapped() ? machine.Count(count) : 1;
    const size_t m = all_bytes.is_mapped() ? per_row : machine.Count(count) * per_row;
    auto* out = machine.Write<float>(result.data, runs, m);
    for (size_t run = 0; run < runs; ++run, out += m) {
      multiply({.a = all_bytes.At<int8_t>(run),
                .a_scales = all_scales.At<float>(run),
                .m = m,
                .depth = depth,
                .b = reinterpret_cast<const int16_t*>(column + 1),
                .b_scale = *column,
                .out = out});
    }
    CountWork(runs * m * depth);
  };
  emitter.Emit({.kernel = "rough-dot",
                .description = absl::StrCat("sum over ", ShapeText(shape.reduced), " of $0 * $1"),
                .frame = frame,
                .reads = {bytes, packed, scales},
                .writes = result.data,
                .cost = 0.5 * static_cast<double>(per_row * depth),
                .run = run});
  return result;
}

RoughResult EmitRoughProduct(Emitter& emitter, const RoughProduct& product) {
  const RowReader reader(emitter, product.frame, product.left, product.shape);
  const RoughResult result = {
      emitter.NewSlot(), emitter.NewCells(product.frame, CellType::kFloat, product.shape.kept)};
  RoughMultiplier job = {.reader = reader,
                         .rows = {.subspace_size = product.columns_per_row,
                                  .depth = reader.depth,
                                  .per_row = reader.per_row(),
                                  .count = emitter.CountOf(product.frame),
                                  .table_count = emitter.CountOf(product.column_frame),
                                  .result = result.products},
                         .kernels = &emitter.kernels(),
                         .kernel = RoughKernelsFor(emitter.kernels()).data(),
                         .is_cold = IsReadFromColumn(emitter, reader.cells),
                         .packed = product.packed,
                         .reaches = result.reaches.data};
  const double columns =
      emitter.frame(product.column_frame).rows * static_cast<double>(product.columns_per_row);
  Instruction instruction = {
      .kernel = "rough-gemm",
      .description = absl::StrCat("sum over ", ShapeText(product.shape.reduced), " of $0 * $1, in ",
                                  job.kernel->name),
      .frame = product.frame,
      .reads = {reader.cells, job.packed},
      .writes = {result.products, result.reaches},
      .cost = static_cast<double>(reader.per_row() * reader.depth) *
              (2 * columns / job.kernel->speed + kRoundingCost)};
  if (product.groups)
    job.rows.FoldGroups(emitter, *product.groups, product.aggregator, instruction);
  if (product.column_frame == kUnitFrame) {
    SlotInfo& slot = emitter.listing().slots[result.products];
    slot.row_bytes = reader.per_row() * product.columns_per_row * sizeof(float);
    slot.frame = product.frame;
  }
  instruction.reads.Add(job.rows.table_count);
  instruction.run = [job](Machine& machine) { job.Run(machine); };
  emitter.Emit(std::move(instruction));
  return result;
}

}  // namespace rankex
