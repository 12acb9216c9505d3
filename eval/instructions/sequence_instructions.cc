#include "eval/instructions/sequence_instructions.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "eval/instructions/cell_instructions.h"
#include "optimizer/recognize_sequences.h"

namespace rankex {
namespace {

// One run of cells along the dimension.
struct Line {
  const double* values;
  const double* places;
  size_t length;
  double* result;
  size_t result_length;
};

// The first `k` are kept in a buffer of twice that, which is halved whenever it is full. Most cells
// then cost one comparison with the worst that was kept.
void Rank(const Sequence& sequence, const Line& line, Machine& machine) {
  struct Entry {
    double key;
    size_t position;
  };
  const auto before = [](const Entry& a, const Entry& b) {
    return a.key > b.key || (a.key == b.key && a.position < b.position);
  };
  const auto k = static_cast<size_t>(std::min<double>(std::ceil(sequence.number), line.length));
  const double sign = sequence.comparison == ScalarOp::kGreater ? 1 : -1;
  auto* kept = machine.Borrow<Entry>(Machine::kFirst, 2 * k);
  size_t count = 0;
  double worst = NAN;
  std::fill_n(line.result, line.length, sequence.number);
  for (size_t i = 0; i < line.length; ++i) {
    const double key = line.values[i] * sign;
    if (key <= worst) continue;
    if (std::isnan(key)) {
      line.result[i] = 0;  // Nothing compares as before it.
      continue;
    }
    kept[count++] = {key, i};
    if (count < 2 * k) continue;
    std::nth_element(kept, kept + k - 1, kept + count, before);
    count = k;
    worst = kept[k - 1].key;
  }
  std::sort(kept, kept + count, before);
  for (size_t rank = 0; rank < std::min(count, k); ++rank) line.result[kept[rank].position] = rank;
}

double Combine(Aggregator aggregator, double a, double b) {
  if (aggregator == Aggregator::kSum) return a + b;
  if (aggregator == Aggregator::kProd) return a * b;
  return std::isnan(b) || (aggregator == Aggregator::kMax ? b > a : b < a) ? b : a;
}

// The fold of all the cells, in which nothing stands for one that is left out.
double FoldAll(Aggregator aggregator, const Line& line) {
  double total = line.values[0];
  for (size_t i = 1; i < line.length; ++i) total = Combine(aggregator, total, line.values[i]);
  return total;
}

void Accumulate(const Sequence& sequence, const Line& line, Machine& /*machine*/) {
  const ScalarOp op = sequence.comparison;
  const bool backward = op == ScalarOp::kGreater || op == ScalarOp::kGreaterEqual;
  const bool inclusive = op == ScalarOp::kLessEqual || op == ScalarOp::kGreaterEqual;
  double total = sequence.number;
  for (size_t step = 0; step < line.length; ++step) {
    const size_t i = backward ? line.length - 1 - step : step;
    const double next = Combine(sequence.aggregator, total, line.values[i]);
    line.result[i] = inclusive ? next : total;
    total = next;
  }
  if (inclusive && total == sequence.number) {
    line.result[backward ? 0 : line.length - 1] = FoldAll(sequence.aggregator, line);
  }
}

void Scatter(const Sequence& sequence, const Line& line, Machine& /*machine*/) {
  std::fill_n(line.result, line.result_length, sequence.number);
  const auto end = static_cast<double>(line.result_length);
  size_t with_first = 0;
  for (size_t i = 0; i < line.length; ++i) {
    const double place = line.places[i];
    if (!(place < end) || place < 0 || place != std::trunc(place)) continue;
    double& cell = line.result[static_cast<size_t>(place)];
    cell = Combine(sequence.aggregator, cell, line.values[i]);
    with_first += place == line.places[0] ? 1 : 0;
  }
  if (with_first == line.length) {
    line.result[static_cast<size_t>(line.places[0])] = FoldAll(sequence.aggregator, line);
  }
}

}  // namespace

Cells EmitSequence(Emitter& emitter, FrameId frame, const Node& node,
                   const std::vector<Value>& operands) {
  const Sequence& sequence = node.Get<Sequence>();
  // With the dimension innermost, each line is contiguous.
  Dimensions shape = Select(node.type->dimensions(), {sequence.dimension}, false);
  const Dimension along = *node.type->Find(sequence.dimension);
  const size_t lines = node.type->subspace_size() / along.size;
  shape.push_back({along.name, sequence.length});
  std::vector<Cells> inputs;
  inputs.reserve(operands.size());
  for (const Value& operand : operands) {
    inputs.push_back(
        emitter.Import(Materialize(emitter, operand.cells, shape, CellType::kDouble), frame));
  }
  shape.back() = along;
  const Cells result = emitter.NewCells(frame, CellType::kDouble, shape);

  const auto kernel = node.op == Op::kOrder ? Rank : node.op == Op::kScan ? Accumulate : Scatter;
  const Slot count = emitter.CountOf(frame);
  const auto run = [=](Machine& machine) {
    const size_t rows = machine.Count(count);
    double* out = machine.Write<double>(result.data, rows, lines * along.size);
    const Rows values(machine, inputs.front());
    const Rows places(machine, inputs.back());
    for (size_t row = 0; row < rows; ++row) {
      for (size_t start = 0; start < lines * sequence.length; start += sequence.length) {
        kernel(sequence,
               {values.At<double>(row) + start, places.At<double>(row) + start, sequence.length,
                out, along.size},
               machine);
        out += along.size;
      }
    }
  };
  const std::string what =
      node.op == Op::kOrder ? "ranks" : std::string(AggregatorName(sequence.aggregator));
  emitter.Emit({.kernel = node.op == Op::kOrder  ? "order"
                          : node.op == Op::kScan ? "scan"
                                                 : "scatter",
                .description = absl::StrCat(what, " of $0 along ", along.name),
                .frame = frame,
                .reads = {inputs},
                .writes = {result.data},
                .cost = 4.0 * lines * sequence.length,
                .run = run});
  return Materialize(emitter, result, shape, node.type->cell_type());
}

}  // namespace rankex
