#include "eval/instructions/token_instructions.h"

#include <algorithm>

#include "eval/instructions/cell_instructions.h"

namespace rankex {
namespace {

// The share of the tokens that are present, for estimates and so for the size of a block.
constexpr double kUsualShare = 0.5;

}  // namespace

Value EmitPositions(Emitter& emitter, FrameId frame, const Cells& vector, const Dimension& along) {
  const Cells flags =
      emitter.Import(Materialize(emitter, vector, {along}, CellType::kDouble), frame);
  const size_t length = along.size;
  const Index index =
      NewIndex(emitter, frame, {along.name}, kUsualShare * static_cast<double>(length));
  const Cells result = emitter.NewCells(index.subspaces, CellType::kDouble, {});
  const Slot count = emitter.CountOf(index.subspaces);
  const auto run = [=, row_count = emitter.CountOf(frame)](Machine& machine) {
    const size_t rows = machine.Count(row_count);
    auto* offsets = machine.Write<uint32_t>(index.offsets, rows + 1);
    auto* labels = machine.Write<LabelId>(index.labels, rows, length);
    auto* positions = machine.Write<double>(result.data, rows, length);
    const Rows from(machine, flags);
    size_t total = offsets[0] = 0;
    for (size_t r = 0; r < rows; offsets[++r] = total) {
      for (uint32_t i = 0; i < length; ++i) {
        if (from.At<double>(r)[i] == 0) continue;
        labels[total] = kNumberLabelBit | i;
        positions[total++] = i;
      }
    }
    machine.SetCount(count, total);
  };
  emitter.Emit({.kernel = "positions",
                .description = "those at which $0 is not 0",
                .frame = frame,
                .reads = flags,
                .writes = {index, count, result.data},
                .cost = static_cast<double>(length),
                .run = run});
  FinishIndex(emitter, index);
  return {result, index};
}

Cells EmitSpread(Emitter& emitter, FrameId frame, const Value& tokens, const TensorType& type,
                 double elsewhere) {
  const Value own = EmitRepeat(emitter, frame, tokens);
  const Index index = *own.index;
  const Dimensions along = Select(type.dimensions(), index.names, true);
  const Dimensions rest = Select(type.dimensions(), index.names, false);
  const Cells source = Compact(emitter, own.cells, index.subspaces, rest, type.cell_type());
  Cells result = emitter.NewCells(frame, type.cell_type(), Chain(along, rest));
  const auto run = [=, size = type.subspace_size(), width = CellsOf(rest),
                    row_count = emitter.CountOf(frame)](Machine& machine) {
    VisitCellType(result.cell_type, [&]<typename Cell>(Cell) {
      const size_t rows = machine.Count(row_count);
      const auto* offsets = machine.Read<uint32_t>(index.offsets);
      const auto* labels = machine.Read<LabelId>(index.labels);
      const Rows from(machine, source);
      Cell* out = machine.Write<Cell>(result.data, rows, size);
      for (size_t r = 0; r < rows; ++r, out += size) {
        std::fill_n(out, size, NarrowTo<Cell>(elsewhere));
        for (size_t s = offsets[r]; s < offsets[r + 1]; ++s)
          std::copy_n(from.At<Cell>(s), width, out + PositionOf(labels, s) * width);
      }
    });
  };
  emitter.Emit({.kernel = "spread",
                .description = "the subspaces of $0 at their positions",
                .frame = frame,
                .reads = {source, index},
                .writes = result.data,
                .cost = static_cast<double>(type.subspace_size()),
                .run = run});
  return result;
}

}  // namespace rankex
