#include "eval/instructions/copy_instructions.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "eval/instructions/cell_instructions.h"
#include "eval/instructions/cell_program.h"

namespace rankex {
namespace {

// Single cells are common, and a call to memcpy would cost more than the rest of their copy.
void CopyBytes(const std::byte* from, size_t bytes, std::byte* to) {
  if (bytes == sizeof(double)) {
    std::memcpy(to, from, sizeof(double));
  } else if (bytes == sizeof(float)) {
    std::memcpy(to, from, sizeof(float));
  } else {
    std::memcpy(to, from, bytes);
  }
}

struct Gather {
  struct Along {
    CellReader indexes;
    double size;
    int64_t stride;
  };

  void Run(Machine& machine, size_t rows, std::byte* out) const {
    const Rows from(machine, source);
    const auto width = static_cast<int64_t>(CellSize(source.cell_type));
    auto* indexes = machine.Borrow<double>(Machine::kFirst, CellProgram::kStrip);
    auto* starts = machine.Borrow<const std::byte*>(Machine::kSecond, CellProgram::kStrip);
    Walk walk(outer);
    for (size_t position = 0, row = 0; position < rows * runs; position += CellProgram::kStrip) {
      const size_t count = std::min(CellProgram::kStrip, rows * runs - position);
      for (size_t i = 0; i < count; ++i) {
        starts[i] = from.At(row) + walk.offset() * width;
        if (!walk.Next()) ++row;
      }
      for (const Along& axis : axes) {
        axis.indexes.Copy(machine, position, count, indexes);
        for (size_t i = 0; i < count; ++i) {
          const bool inside = starts[i] != nullptr && indexes[i] > -1 && indexes[i] < axis.size;
          starts[i] =
              inside ? starts[i] + static_cast<int64_t>(indexes[i]) * axis.stride * width : nullptr;
        }
      }
      for (size_t i = 0; i < count; ++i, out += run_bytes) {
        if (starts[i] == nullptr) {
          std::memset(out, 0, run_bytes);
        } else {
          CopyBytes(starts[i], run_bytes, out);
        }
      }
    }
  }

  Cells source;
  std::vector<Along> axes;
  Axes outer;
  size_t runs = 1;  // In a row.
  size_t run_bytes = 0;
};

struct PlacedPart {
  template <typename Cell>
  void Run(Machine& machine, size_t rows, size_t period, Cell* out) const {
    using T = std::conditional_t<std::is_same_v<Cell, double>, double, float>;
    const size_t total = rows * size;
    out += start;
    if constexpr (std::is_same_v<Cell, T>) {
      if (run >= kStripPadding) {
        for (size_t p = 0; p < total; p += run, out += period) reader.Copy(machine, p, run, out);
        return;
      }
    }
    T* values = machine.Borrow<T>(Machine::kFirst, CellProgram::kStrip);
    for (size_t position = 0, column = 0; position < total; position += CellProgram::kStrip) {
      const size_t count = std::min(CellProgram::kStrip, total - position);
      reader.Copy(machine, position, count, values);
      for (size_t i = 0; i < count; ++i) {
        out[column] = NarrowTo<Cell>(values[i]);
        if (++column < run) continue;
        column = 0;
        out += period;
      }
    }
  }

  CellReader reader;
  size_t size;
  size_t start;
  size_t run;
};

}  // namespace

Cells EmitGather(Emitter& emitter, FrameId frame, const Cells& source,
                 const std::vector<GatherAxis>& axes, const Dimensions& shape) {
  Gather gather{emitter.Import(source, frame)};
  Slots reads(gather.source);
  // The result may have a dimension of the same name as one that is gathered along.
  for (const GatherAxis& axis : axes) {
    std::erase_if(gather.source.strides,
                  [&](const auto& s) { return s.first == axis.dimension.name; });
  }
  // The innermost dimensions are copied as a run, while they lie together and no index changes.
  Dimensions outer = shape;
  size_t run = 1;
  for (; !outer.empty(); outer.pop_back()) {
    const Dimension& last = outer.back();
    const auto changes = [&](const GatherAxis& axis) {
      return axis.indexes.Stride(last.name) != 0;
    };
    if (last.size > 1 && (gather.source.Stride(last.name) != static_cast<int64_t>(run) ||
                          std::any_of(axes.begin(), axes.end(), changes))) {
      break;
    }
    run *= last.size;
  }
  std::string description = "$0 at";
  for (const GatherAxis& axis : axes) {
    const Cells indexes = emitter.Import(axis.indexes, frame);
    reads.Add(indexes);
    gather.axes.push_back({CellReader(indexes, outer, emitter.kernels()),
                           static_cast<double>(axis.dimension.size),
                           source.Stride(axis.dimension.name)});
    absl::StrAppend(&description, " ", axis.dimension.name, ":$", gather.axes.size());
  }
  gather.outer = gather.source.Collapse(outer);
  gather.runs = CellsOf(outer);
  gather.run_bytes = run * CellSize(source.cell_type);
  Cells result = emitter.NewCells(frame, source.cell_type, shape);
  emitter.Emit(
      {.kernel = "gather",
       .description = description,
       .frame = frame,
       .reads = reads,
       .writes = result.data,
       .cost = static_cast<double>(gather.runs * (run + 8 * axes.size())),
       .run = [gather, out = result.data, count = emitter.CountOf(frame)](Machine& machine) {
         const size_t rows = machine.Count(count);
         gather.Run(machine, rows, machine.Write(out, rows, gather.runs * gather.run_bytes));
       }});
  return result;
}

Cells EmitAssemble(Emitter& emitter, FrameId frame, const std::vector<AssembledPart>& parts,
                   size_t period, const Dimensions& shape, CellType cell_type) {
  Slots reads;
  std::vector<PlacedPart> placed;
  size_t covered = 0;
  for (const AssembledPart& part : parts) {
    const Cells cells = emitter.Import(part.cells, frame);
    reads.Add(cells);
    placed.push_back({CellReader(cells, part.shape, emitter.kernels()), CellsOf(part.shape),
                      part.start, part.run});
    covered += part.run;
  }
  Cells result = emitter.NewCells(frame, cell_type, shape);
  const size_t bytes = CellsOf(shape) * CellSize(cell_type);
  emitter.Emit({.kernel = "assemble",
                .description = absl::StrCat(parts.size(), " parts side by side"),
                .frame = frame,
                .reads = reads,
                .writes = result.data,
                .cost = static_cast<double>(CellsOf(shape)),
                .run = [=, placed = std::move(placed), out = result.data,
                        count = emitter.CountOf(frame)](Machine& machine) {
                  const size_t rows = machine.Count(count);
                  void* cells = machine.Write(out, rows, bytes);
                  if (covered < period) std::memset(cells, 0, rows * bytes);
                  VisitCellType(cell_type, [&](auto cell) {
                    for (const PlacedPart& part : placed) {
                      part.Run(machine, rows, period, static_cast<decltype(cell)*>(cells));
                    }
                  });
                }});
  return result;
}

Cells EmitUnpackBits(Emitter& emitter, FrameId frame, const PackedBits& bits,
                     const Dimensions& shape, CellType cell_type) {
  const Cells source = emitter.Import(bits.bytes, frame);
  Cells result = emitter.NewCells(frame, cell_type, shape);
  Instruction instruction{.kernel = "unpack",
                          .description = "the bits of $0",
                          .frame = frame,
                          .reads = source,
                          .writes = result.data,
                          .cost = static_cast<double>(CellsOf(shape))};
  VisitCellType(cell_type, [&](auto cell) {
    using Bits = std::array<decltype(cell), 8>;
    std::vector<Bits> table(256);
    for (size_t i = 0; i < 8 * table.size(); ++i) {
      table[i / 8][bits.highest_first ? 7 - i % 8 : i % 8] =
          NarrowTo<decltype(cell)>(i / 8 >> i % 8 & 1);
    }
    instruction.run = [table, source, size = CellsOf(shape) / 8, out = result.data,
                       count = emitter.CountOf(frame)](Machine& machine) {
      const Rows from(machine, source);
      Bits* to = machine.Write<Bits>(out, machine.Count(count), size);
      for (size_t r = 0; r < machine.Count(count); ++r) {
        for (const uint8_t byte : absl::MakeConstSpan(from.At<uint8_t>(r), size))
          *to++ = table[byte];
      }
    };
  });
  emitter.Emit(std::move(instruction));
  return result;
}

std::pair<FrameId, FrameId> EmitBranch(Emitter& emitter, FrameId frame, const Cells& condition) {
  const Cells truth = emitter.Import(condition, frame);
  const std::pair frames(emitter.NewFrame(frame, emitter.NewMap(), 0.5),
                         emitter.NewFrame(frame, emitter.NewMap(), 0.5));
  const Frame yes = emitter.frame(frames.first);
  const Frame no = emitter.frame(frames.second);
  emitter.Emit({.kernel = "branch",
                .description = "split the rows by $0",
                .frame = frame,
                .reads = truth,
                .writes = {yes.map, yes.count, no.map, no.count},
                .cost = 4,
                .run = [yes, no, reader = CellReader(truth, {}, emitter.kernels()),
                        count = emitter.CountOf(frame)](Machine& machine) {
                  const size_t rows = machine.Count(count);
                  auto* values = machine.Borrow<double>(Machine::kFirst, rows);
                  if (rows > 0) reader.Copy(machine, 0, rows, values);
                  auto* taken = machine.Write<uint32_t>(yes.map, rows);
                  auto* others = machine.Write<uint32_t>(no.map, rows);
                  size_t so_far = 0;
                  for (size_t r = 0; r < rows; ++r) {
                    taken[so_far] = others[r - so_far] = r;
                    so_far += values[r] != 0 ? 1 : 0;
                  }
                  machine.SetCount(yes.count, so_far);
                  machine.SetCount(no.count, rows - so_far);
                }});
  return frames;
}

Cells EmitInterleave(Emitter& emitter, FrameId frame, const std::vector<Strand>& strands,
                     const Dimensions& shape, CellType cell_type) {
  Slots reads;
  std::vector<std::tuple<Cells, Slot, Slot>> sources;
  for (const Strand& strand : strands) {
    const Cells cells =
        emitter.Import(Materialize(emitter, strand.cells, shape, cell_type), strand.frame);
    sources.emplace_back(cells, emitter.CountOf(strand.frame), strand.destinations);
    reads.Add(cells);
    reads.Add(emitter.CountOf(strand.frame));
    reads.Add(strand.destinations);
  }
  Cells result = emitter.NewCells(frame, cell_type, shape);
  emitter.Emit({.kernel = "interleave",
                .description = "put the rows of each operand in their places",
                .frame = frame,
                .reads = reads,
                .writes = result.data,
                .cost = static_cast<double>(CellsOf(shape)),
                .run = [sources, bytes = CellsOf(shape) * CellSize(cell_type), out = result.data,
                        count = emitter.CountOf(frame)](Machine& machine) {
                  std::byte* to = machine.Write(out, machine.Count(count), bytes);
                  for (const auto& [cells, rows, destinations] : sources) {
                    const Rows from(machine, cells);
                    const auto* places = machine.Read<uint32_t>(destinations);
                    for (size_t r = 0, end = machine.Count(rows); r < end; ++r) {
                      CopyBytes(from.At(r), bytes, to + places[r] * bytes);
                    }
                  }
                }});
  return result;
}

FrameId EmitExpand(Emitter& emitter, FrameId parent, size_t copies) {
  const FrameId frame = emitter.NewFrame(parent, emitter.NewMap(), static_cast<double>(copies));
  const Frame rows = emitter.frame(frame);
  const Slot parents = emitter.CountOf(parent);
  emitter.Emit({.kernel = "rows",
                .description = absl::StrCat("a row for each of ", copies, " cells"),
                .frame = parent,
                .writes = rows.count,
                .run = [=](Machine& machine) {
                  machine.SetCount(rows.count, machine.Count(parents) * copies);
                }});
  emitter.Emit({.kernel = "rows",
                .description = "the row of each cell",
                .frame = frame,
                .reads = parents,
                .writes = rows.map,
                .run = [=](Machine& machine) {
                  auto* map = machine.Write<uint32_t>(rows.map, machine.Count(rows.count));
                  for (size_t r = 0; r < machine.Count(parents); ++r)
                    map = std::fill_n(map, copies, r);
                }});
  return frame;
}

Cells EmitIndexes(Emitter& emitter, FrameId frame, const Dimensions& shape,
                  const std::string& dimension) {
  Cells along;
  along.strides = {{dimension, 1}};
  Cells result = emitter.NewCells(frame, CellType::kDouble, {});
  emitter.Emit({.kernel = "count",
                .description = "the index along " + dimension,
                .frame = frame,
                .writes = result.data,
                .run = [axes = along.Collapse(shape), out = result.data,
                        count = emitter.CountOf(frame)](Machine& machine) {
                  Walk walk(axes);
                  const size_t rows = machine.Count(count);
                  auto* indexes = machine.Write<double>(out, rows);
                  for (size_t r = 0; r < rows; ++r, walk.Next()) {
                    indexes[r] = static_cast<double>(walk.offset());
                  }
                }});
  return result;
}

}  // namespace rankex
