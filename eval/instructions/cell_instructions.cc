#include "eval/instructions/cell_instructions.h"

#include <algorithm>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "eval/instructions/cell_program.h"
#include "expression/operations.h"
#include "expression/unbind.h"

namespace rankex {
namespace {

void StoreCells(Machine& machine, const Kernels& kernels, const CellProgram& program, size_t total,
                CellType cell_type, std::byte* out) {
  for (size_t position = 0, count = 0; position < total; position += count) {
    count = program.StripLength(position, total - position);
    // A strip that needs padding has its operands copied. The last one can start early instead.
    const size_t missing = -count % kStripPadding;
    if (position >= missing && position + count == total) {
      position -= missing;
      count += missing;
    }
    void* cells = out + position * CellSize(cell_type);
    if (cell_type == Decay(cell_type)) {
      program.Run(machine, position, count, cells);
      continue;
    }
    const auto* values = static_cast<const float*>(program.Run(machine, position, count));
    if (cell_type == CellType::kInt8) {
      kernels.narrow_to_bytes(values, static_cast<int8_t*>(cells), count);
    } else {
      std::transform(values, values + count, static_cast<BFloat16*>(cells), NarrowTo<BFloat16>);
    }
  }
}

// Reduces a cell program's stream. The stream is cut into groups, and each group is some lines of
// `width` values, which are folded into `width` totals.
template <typename T>
class Folder {
 public:
  Folder(Machine& machine, const CellProgram& program, const KernelsOf<T>& kernels,
         Aggregator aggregator, size_t groups, const uint32_t* offsets, size_t scale, size_t width)
      : machine_(machine),
        program_(program),
        kernels_(kernels),
        aggregator_(aggregator),
        fold_(static_cast<size_t>(aggregator == Aggregator::kAvg ? Aggregator::kSum : aggregator)),
        groups_(groups),
        offsets_(offsets),
        scale_(scale),
        width_(width) {}

  void Run(T* totals) const {
    if (aggregator_ == Aggregator::kMedian) return Medians(totals);
    std::fill_n(totals, groups_ * width_, FoldIdentity<T>(aggregator_));
    width_ == 1 ? FoldRuns(totals) : FoldLines(totals);
    if (aggregator_ == Aggregator::kSum || (offsets_ == nullptr && aggregator_ != Aggregator::kAvg))
      return;
    for (size_t g = 0; g < groups_; ++g) {
      const size_t lines = Length(g) / width_;
      if (lines > 0 && aggregator_ != Aggregator::kAvg) continue;
      for (size_t i = g * width_; i < (g + 1) * width_; ++i) {
        totals[i] = lines == 0 ? 0 : totals[i] / static_cast<T>(lines);
      }
    }
  }

 private:
  size_t Start(size_t group) const {
    return (offsets_ != nullptr ? offsets_[group] : group) * scale_;
  }
  size_t Length(size_t group) const { return Start(group + 1) - Start(group); }

  const T* Values(size_t position, size_t count) const {
    return static_cast<const T*>(program_.Run(machine_, position, count));
  }

  // A group either fits in one strip or has strips to itself from its start, so that the order of
  // its sum depends on its length alone.
  void FoldRuns(T* totals) const {
    for (size_t g = 0, end = 0; g < groups_; g = end) {
      end = g;
      if (offsets_ == nullptr) end = std::min(groups_, g + CellProgram::kStrip / scale_);
      while (end < groups_ && Start(end + 1) - Start(g) <= CellProgram::kStrip) ++end;
      if (end == g) {
        for (size_t p = Start(g); p < Start(g + 1); p += CellProgram::kStrip) {
          const size_t count = std::min(CellProgram::kStrip, Start(g + 1) - p);
          T part = 0;
          kernels_.fold_runs[fold_](Values(p, count), 1, count, &part);
          kernels_.fold_rows[fold_](&part, 1, 1, totals + g);
        }
        ++end;
      } else if (Start(end) > Start(g)) {
        const T* values = Values(Start(g), Start(end) - Start(g));
        if (offsets_ == nullptr && scale_ == 1) {
          kernels_.fold_rows[fold_](values, 1, end - g, totals + g);
        } else if (offsets_ == nullptr) {
          kernels_.fold_runs[fold_](values, end - g, scale_, totals + g);
        }
        for (size_t i = g; offsets_ != nullptr && i < end; ++i) {
          kernels_.fold_runs[fold_](values + Start(i) - Start(g), 1, Length(i), totals + i);
        }
      }
    }
  }

  void FoldLines(T* totals) const {
    const size_t total = Start(groups_);
    size_t group = 0;
    for (size_t position = 0; position < total;) {
      const size_t end = position + program_.StripLength(position, total - position);
      for (const T* values = Values(position, end - position); position < end;) {
        while (Start(group + 1) <= position) ++group;
        const size_t column = position % width_;
        const size_t available = std::min(end, Start(group + 1)) - position;
        const size_t width = std::min(available, width_ - column);
        const size_t lines = width == width_ ? available / width : 1;
        kernels_.fold_rows[fold_](values, lines, width, totals + group * width_ + column);
        values += lines * width;
        position += lines * width;
      }
    }
  }

  void Medians(T* totals) const {
    for (size_t g = 0; g < groups_; ++g) {
      const size_t length = Length(g);
      const size_t lines = length / width_;
      auto* columns = machine_.Borrow<double>(Machine::kFirst, length);
      for (size_t p = 0; p < length; p += CellProgram::kStrip) {
        const size_t count = std::min(CellProgram::kStrip, length - p);
        const T* values = Values(Start(g) + p, count);
        for (size_t i = p; i < p + count; ++i)
          columns[i % width_ * lines + i / width_] = values[i - p];
      }
      for (size_t c = 0; c < width_; ++c) {
        totals[g * width_ + c] =
            static_cast<T>(Aggregate(aggregator_, {columns + c * lines, lines}));
      }
    }
  }

  Machine& machine_;
  const CellProgram& program_;
  const KernelsOf<T>& kernels_;
  Aggregator aggregator_;
  size_t fold_;
  size_t groups_;
  const uint32_t* offsets_;  // Null if the groups are all of one length.
  size_t scale_;
  size_t width_;
};

std::vector<Cells> ImportAll(Emitter& emitter, std::vector<Cells> operands, FrameId frame) {
  for (Cells& operand : operands) operand = emitter.Import(std::move(operand), frame);
  return operands;
}

// Sums of float cells stay in float unless the result is a double. A maximum loses nothing, and nor
// does the sum of one cell.
CellType FoldPrecision(const Fold& fold) {
  const bool has_one_cell =
      !fold.segments && CellsOf(fold.shape) == 1 && fold.aggregator == Aggregator::kSum;
  if (fold.aggregator == Aggregator::kMax || fold.aggregator == Aggregator::kMin || has_one_cell) {
    return Decay(fold.cell_type);
  }
  const bool adds = fold.aggregator == Aggregator::kSum || fold.aggregator == Aggregator::kAvg;
  return adds ? Decay(fold.result_type) : CellType::kDouble;
}

}  // namespace

Dimensions Select(const Dimensions& shape, const std::vector<std::string>& names, bool among) {
  Dimensions selected;
  std::copy_if(shape.begin(), shape.end(), std::back_inserter(selected),
               [&](const Dimension& d) { return absl::c_linear_search(names, d.name) == among; });
  return selected;
}

Dimensions StoredOrder(const Dimensions& shape, const std::vector<Cells>& operands) {
  for (const Cells& cells : operands) {
    Dimensions order = cells.OutermostFirst(shape);
    if (cells.IsContiguous(order)) return order;
  }
  return shape;
}

std::string DescribeLambda(const Graph& graph, NodeId lambda, size_t arguments) {
  std::vector<std::string> names(arguments);
  for (size_t i = 0; i < arguments; ++i) names[i] = absl::StrCat("$", i);
  return PrintLambda(graph, lambda, names);
}

Cells EmitCells(Emitter& emitter, FrameId frame, NodeId lambda, const std::vector<Cells>& operands,
                const Dimensions& shape, CellType cell_type) {
  const std::vector<Cells> inputs = ImportAll(emitter, operands, frame);
  const Graph& graph = emitter.graph();
  CellProgram program(graph, lambda, inputs, shape, cell_type, Decay(cell_type), emitter.kernels());
  Cells result = emitter.NewCells(frame, cell_type, shape);
  const size_t size = CellsOf(shape);
  const Node& body = graph[lambda];
  const bool direct = body.op == Op::kApply &&
                      std::all_of(body.operands.begin(), body.operands.end(),
                                  [&](NodeId part) { return graph[part].operands.empty(); });
  emitter.Emit(
      {.kernel = body.op == Op::kArgument ? "copy"
                 : direct                 ? "direct"
                                          : "cells",
       .description = DescribeLambda(graph, lambda, inputs.size()),
       .frame = frame,
       .reads = inputs,
       .writes = result.data,
       .cost = program.cost() * static_cast<double>(size),
       .run = [program = std::move(program), size, cell_type, out = result.data,
               kernels = &emitter.kernels(), count = emitter.CountOf(frame)](Machine& machine) {
         const size_t rows = machine.Count(count);
         StoreCells(machine, *kernels, program, rows * size, cell_type,
                    machine.Write(out, rows, size * CellSize(cell_type)));
       }});
  return result;
}

Cells Materialize(Emitter& emitter, const Cells& cells, const Dimensions& shape,
                  CellType cell_type) {
  if (cells.cell_type == cell_type && cells.IsContiguous(shape)) return cells;
  return EmitCells(emitter, cells.frame, AddArgument(emitter.graph(), 0), {cells}, shape,
                   cell_type);
}

Cells Compact(Emitter& emitter, const Cells& cells, FrameId frame, const Dimensions& shape,
              CellType cell_type) {
  if (cells.frame == frame && cells.cell_type == cell_type && cells.map == kNoSlot &&
      cells.IsContiguous(shape) && (frame == kUnitFrame || cells.row_stride == CellsOf(shape))) {
    return cells;
  }
  return EmitCells(emitter, frame, AddArgument(emitter.graph(), 0), {cells}, shape, cell_type);
}

Cells EmitFold(Emitter& emitter, FrameId frame, Fold fold) {
  Graph& graph = emitter.graph();
  const std::string description =
      absl::StrCat(AggregatorName(fold.aggregator), " over ", absl::StrJoin(fold.reduced, ","),
                   " of ", DescribeLambda(graph, fold.lambda, fold.operands.size()));
  const CellType precision = FoldPrecision(fold);
  if (fold.aggregator == Aggregator::kCount) {
    fold.aggregator = Aggregator::kSum;
    fold.lambda = graph.AddNumber(1);
    fold.operands.clear();
  }

  fold.shape = StoredOrder(fold.shape, fold.operands);
  // The stream runs over the kept dimensions that lie outside the last reduced one, then over the
  // reduced, and then over the rest, which are folded side by side.
  const Dimensions kept = Select(fold.shape, fold.reduced, false);
  const Dimensions reduced = Select(fold.shape, fold.reduced, true);
  Dimensions order;
  Dimensions inner;
  for (const Dimension& dimension : fold.shape) {
    if (absl::c_linear_search(kept, dimension)) {
      inner.push_back(dimension);
    } else if (dimension.size > 1 && !fold.segments) {
      order.insert(order.end(), inner.begin(), inner.end());
      inner.clear();
    }
  }
  const size_t groups_per_row = CellsOf(order);
  const size_t width = CellsOf(inner);
  order = Chain(Chain(order, reduced), inner);

  const std::vector<Cells> inputs = ImportAll(emitter, std::move(fold.operands), frame);
  CellProgram program(graph, fold.lambda, inputs, order, fold.cell_type, precision,
                      emitter.kernels());
  const Segments segments = fold.segments.value_or(Segments{kNoSlot, frame});
  const Cells result = emitter.NewCells(segments.frame, precision, kept);
  const Slot count = emitter.CountOf(segments.frame);
  emitter.Emit(
      {.kernel = "fold",
       .description = description,
       .frame = frame,
       .reads = {inputs, segments.offsets, count},
       .writes = result.data,
       .cost = (program.cost() + 1) * static_cast<double>(CellsOf(order)),
       .run = [=, program = std::move(program), aggregator = fold.aggregator, out = result.data,
               scale = CellsOf(reduced) * width, kernels = &emitter.kernels()](Machine& machine) {
         VisitPrecision(precision, [&](auto cell) {
           using T = decltype(cell);
           const size_t rows = machine.Count(count);
           Folder<T>(machine, program, kernels->Of<T>(), aggregator, rows * groups_per_row,
                     machine.Read<uint32_t>(segments.offsets), scale, width)
               .Run(machine.Write<T>(out, rows, groups_per_row * width));
         });
       }});
  const bool rounds = precision == CellType::kDouble && fold.result_type != precision;
  return rounds ? Materialize(emitter, result, kept, fold.result_type) : result;
}

}  // namespace rankex
