#include "importer/row_independence.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "base/status.h"
#include "importer/bind_model.h"
#include "importer/row_tracing.h"

namespace rankex {
namespace {

// The bits of the numbers that a value is made of.
using Numbers = std::set<uint64_t>;

struct BoundOutputs {
  Graph graph;
  std::vector<NodeId> outputs;  // One for each of the model's.
};

// The inputs with an open batch are of the document stage, and no others.
absl::StatusOr<BoundOutputs> Bind(const Model& model, const Model& one_row, const Limits& limits) {
  BoundOutputs bound{Graph(limits)};
  std::vector<std::string> names;
  names.reserve(one_row.outputs.size());
  for (const Port& output : one_row.outputs) names.push_back(output.name);
  const auto input = [&](const Port& port) -> absl::StatusOr<NodeId> {
    const Port* original = FindPort(one_row.inputs, port.name);
    const bool has_rows = original != nullptr && original->open_batch;
    return bound.graph.AddInput(
        {port.name, port.type, has_rows ? Stage::kDocument : Stage::kQuery});
  };
  RANKEX_ASSIGN_OR_RETURN(BoundModel nodes, BindModel(bound.graph, model, names, input));
  bound.outputs = std::move(nodes.outputs);
  return bound;
}

// The first prime after `after` that divides no size in the graph.
int64_t UnusedPrime(const Graph& graph, int64_t after) {
  absl::flat_hash_set<size_t> sizes;
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const Dimension& dimension : graph.type(id).dimensions()) sizes.insert(dimension.size);
  }
  for (int64_t candidate = after + 1;; ++candidate) {
    int64_t divisor = 2;
    while (candidate % divisor != 0) ++divisor;
    const auto is_multiple = [&](size_t size) { return size % candidate == 0; };
    if (divisor == candidate && std::ranges::none_of(sizes, is_multiple)) return candidate;
  }
}

// Those in arithmetic on indexes are left out: they differ with the batch, and are traced.
Numbers NumbersOf(const Graph& graph, NodeId value) {
  // A larger constant is a weight, which is not worked out from the shapes.
  constexpr size_t kMostCells = 1 << 16;
  Numbers numbers;
  absl::flat_hash_set<NodeId> seen = {kNoNode};
  for (std::vector<NodeId> pending = {value}; !pending.empty();) {
    const NodeId id = pending.back();
    pending.pop_back();
    if (!seen.insert(id).second) continue;
    const Node& node = graph[id];
    if (node.op == Op::kNumber) numbers.insert(std::bit_cast<uint64_t>(node.number));
    if (node.op == Op::kTensor && node.type->subspace_size() <= kMostCells) {
      const Tensor& cells = node.Get<Constant>().value;
      for (size_t i = 0; i < cells.cell_count(); ++i) {
        numbers.insert(std::bit_cast<uint64_t>(cells.cell(i)));
      }
    }
    pending.push_back(node.body);
    for (const NodeId operand : node.operands) {
      const Node& part = graph[operand];
      const bool is_position =
          node.op == Op::kPeek && !part.indexes->empty() && IsIndexArithmetic(graph, operand);
      if (!is_position) pending.push_back(operand);
    }
  }
  return numbers;
}

// The outputs whose rows can be traced when there are so many.
std::map<std::string, Numbers> TraceOutputs(const std::string& path, ImportOptions options,
                                            const Model& one_row, int64_t rows) {
  options.limits.cells = SIZE_MAX / 2;  // Nothing of that size is made.
  const absl::StatusOr<Model> model = ImportModel(path, WithRows(options, one_row, rows));
  if (!model.ok() || model->nodes_reached != one_row.nodes_reached) return {};
  const absl::StatusOr<BoundOutputs> bound = Bind(*model, one_row, options.limits);
  if (!bound.ok()) return {};
  std::map<std::string, Numbers> traced;
  for (size_t i = 0; i < one_row.outputs.size(); ++i) {
    const Port& single = one_row.outputs[i];
    const Port& batch = *FindPort(model->outputs, single.name);
    if (!single.has_rows() || !batch.lengths.empty()) continue;
    Shape stacked = single.shape;
    stacked[0] = rows;
    const NodeId value = bound->outputs[i];
    if (batch.shape == stacked && KeepsRowsApart(bound->graph, value, batch.dimensions[0], rows)) {
      traced[single.name] = NumbersOf(bound->graph, value);
    }
  }
  return traced;
}

}  // namespace

ImportOptions WithRows(ImportOptions options, const Model& model, int64_t rows) {
  for (const Port& port : model.inputs) {
    if (port.open_batch && !port.transform) (options.shapes[port.name] = port.shape)[0] = rows;
  }
  return options;
}

void MarkMixedRows(const std::string& path, const ImportOptions& options, Model& model) {
  if (std::ranges::none_of(model.inputs, &Port::open_batch)) return;
  for (Port& output : model.outputs) output.mixes_rows = output.has_rows();
  const absl::StatusOr<BoundOutputs> one_row = Bind(model, model, options.limits);
  if (!one_row.ok()) return;
  const int64_t few = UnusedPrime(one_row->graph, 2);
  const std::map<std::string, Numbers> first = TraceOutputs(path, options, model, few);
  if (first.empty()) return;
  const std::map<std::string, Numbers> second =
      TraceOutputs(path, options, model, UnusedPrime(one_row->graph, few));
  for (Port& output : model.outputs) {
    if (!first.contains(output.name) || !second.contains(output.name)) continue;
    output.mixes_rows = first.at(output.name) != second.at(output.name);
  }
}

}  // namespace rankex
