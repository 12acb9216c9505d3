#include "importer/row_tracing.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"

namespace rankex {
namespace {

// Index arithmetic is tried at every position, up to this many.
constexpr double kMostPositions = 1 << 25;

bool Same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

// Index arithmetic, ready to be evaluated at many positions.
class IndexFormula {
 public:
  IndexFormula(const Graph& graph, NodeId scalar) : indexes_(*graph[scalar].indexes) {
    absl::flat_hash_map<NodeId, size_t> steps;
    for (const NodeId id : graph.Reachable({scalar})) {
      Step step{&graph[id]};
      for (const NodeId operand : step.node->operands) step.operands.push_back(steps[operand]);
      if (step.node->op == Op::kIndex) step.operands = {Axis(step.node->Get<Dimension>().name)};
      steps[id] = steps_.size();
      steps_.push_back(std::move(step));
    }
    values_.resize(steps_.size());
  }

  // Calls `holds` for each position in row 0, with the values there and at the same place in each
  // other row. False as soon as it is, or if there are too many positions.
  bool ForAllRows(const std::string& index, size_t stride, size_t rows,
                  absl::FunctionRef<bool(absl::Span<const double>)> holds) {
    double count = 1;
    for (const Dimension& dimension : indexes_) count *= static_cast<double>(dimension.size);
    if (count > kMostPositions) return false;
    const size_t along = Axis(index);
    std::vector<size_t> position(indexes_.size());
    std::vector<double> by_row(rows);
    for (size_t flat = 0; flat < static_cast<size_t>(count); ++flat) {
      for (size_t axis = 0, rest = flat; axis < indexes_.size(); rest /= indexes_[axis++].size) {
        position[axis] = rest % indexes_[axis].size;
      }
      if (position[along] / stride % rows != 0) continue;
      for (double& value : by_row) {
        value = At(position);
        position[along] += stride;
      }
      if (!holds(by_row)) return false;
    }
    return true;
  }

 private:
  struct Step {
    const Node* node;
    absl::InlinedVector<size_t, 3> operands;
  };

  size_t Axis(const std::string& index) const {
    return std::ranges::find(indexes_, index, &Dimension::name) - indexes_.begin();
  }

  double At(const std::vector<size_t>& position) {
    for (size_t i = 0; i < steps_.size(); ++i) {
      const auto& [node, operands] = steps_[i];
      if (node->op == Op::kNumber) {
        values_[i] = node->number;
      } else if (node->op == Op::kIndex) {
        values_[i] = static_cast<double>(position[operands[0]]);
      } else if (node->op == Op::kIf) {
        values_[i] = values_[operands[values_[operands[0]] != 0 ? 1 : 2]];
      } else {
        values_[i] =
            Info(node->scalar_op).evaluate(values_[operands.front()], values_[operands.back()]);
      }
    }
    return values_.back();
  }

  const std::vector<Dimension>& indexes_;
  std::vector<Step> steps_;
  std::vector<double> values_;
};

// Works through claims about nodes. Each holds if some claims about the node's operands do.
class Tracer {
 public:
  Tracer(const Graph& graph, size_t rows) : graph_(graph), rows_(rows) {}

  bool Proves(NodeId value, const std::string& dimension) {
    Claim(Kind::kAlongDimension, value, dimension, 1);
    while (!pending_.empty()) {
      const auto [kind, id, name, stride] = std::move(pending_.back());
      pending_.pop_back();
      const bool holds = kind == Kind::kShared           ? IsShared(id)
                         : kind == Kind::kAlongDimension ? HasRowsAlong(id, name, stride)
                                                         : HasRowsByIndex(id, name, stride);
      if (!holds) return false;
    }
    return true;
  }

 private:
  enum class Kind : uint8_t {
    kShared,          // It has nothing to do with the batch.
    kAlongDimension,  // It holds its rows along one of its dimensions.
    kByIndex,         // Within a generator, an index picks its row.
  };
  using Statement = std::tuple<Kind, NodeId, std::string, size_t>;

  void Claim(Kind kind, NodeId id, const std::string& name = "", size_t stride = 0) {
    if (id == kNoNode) return;
    // What does not vary with the row must not depend on any.
    const Node& node = graph_[id];
    const bool varies = kind == Kind::kAlongDimension
                            ? node.type->Find(name) != nullptr
                            : std::ranges::count(*node.indexes, name, &Dimension::name) > 0;
    Statement claim =
        varies ? Statement(kind, id, name, stride) : Statement(Kind::kShared, id, "", 0);
    if (seen_.insert(claim).second) pending_.push_back(std::move(claim));
  }

  void ClaimOfParts(Kind kind, const Node& node, const std::string& name = "", size_t stride = 0) {
    for (const NodeId operand : node.operands) Claim(kind, operand, name, stride);
    Claim(kind, node.body, name, stride);
  }

  bool HoldsBatchBesides(const Node& node, const std::string& name) const {
    return std::ranges::any_of(node.type->dimensions(), [&](const Dimension& dimension) {
      return dimension.name != name && dimension.size % rows_ == 0;
    });
  }

  bool IsShared(NodeId id) {
    const Node& node = graph_[id];
    ClaimOfParts(Kind::kShared, node);
    return !HoldsBatchBesides(node, "") &&
           (node.op != Op::kInput || node.stage != Stage::kDocument);
  }

  bool HasRowsAlong(NodeId id, const std::string& dimension, size_t stride) {
    const Node& node = graph_[id];
    if (node.type->Find(dimension)->size % (stride * rows_) != 0 ||
        HoldsBatchBesides(node, dimension)) {
      return false;
    }
    switch (node.op) {
      case Op::kInput:
        return node.stage == Stage::kDocument && dimension == "d0";
      case Op::kTensor:
        return RepeatsForEachRow(node.Get<Constant>().value, dimension, stride);
      case Op::kGenerate:
        Claim(Kind::kByIndex, node.body, dimension, stride);
        return true;
      case Op::kRename:
        for (const Dimension& old : graph_.type(node.operands[0]).dimensions()) {
          if (NewName(node.Get<Renaming>(), old.name) != dimension) continue;
          Claim(Kind::kAlongDimension, node.operands[0], old.name, stride);
        }
        return true;
      case Op::kConcat:
        for (const NodeId operand : node.operands) {
          const bool adds_a_row = node.Get<Dimension>().name == dimension &&
                                  graph_.type(operand).Find(dimension) == nullptr;
          if (adds_a_row) return false;
        }
        [[fallthrough]];
      case Op::kIf:
      case Op::kJoin:
      case Op::kReduce:
      case Op::kCellCast:
      case Op::kPeek:
        ClaimOfParts(Kind::kAlongDimension, node, dimension, stride);
        return true;
      default:
        return false;
    }
  }

  bool HasRowsByIndex(NodeId id, const std::string& index, size_t stride) {
    const Node& node = graph_[id];
    if (HoldsBatchBesides(node, "")) return false;
    if (IsIndexArithmetic(graph_, id)) {
      return IndexFormula(graph_, id).ForAllRows(index, stride, rows_, [](auto by_row) {
        return std::ranges::all_of(by_row, [&](double value) { return Same(value, by_row[0]); });
      });
    }
    if (node.op == Op::kPeek && graph_[node.operands[0]].is_closed()) {
      return PeeksItsOwnRow(node, index, stride);
    }
    ClaimOfParts(Kind::kByIndex, node, index, stride);
    return true;
  }

  bool PeeksItsOwnRow(const Node& peek, const std::string& index, size_t stride) {
    const NodeId tensor = peek.operands[0];
    bool has_rows = false;
    size_t next = 1;
    for (const auto& [dimension, label] : peek.Get<PeekAddress>()) {
      if (label) continue;
      const NodeId position = peek.operands[next++];
      if (graph_.type(tensor).Find(dimension)->size % rows_ != 0) {
        Claim(Kind::kByIndex, position, index, stride);
        continue;
      }
      const std::optional<size_t> inner = StrideOf(position, index, stride);
      if (!inner) return false;
      Claim(Kind::kAlongDimension, tensor, dimension, *inner);
      has_rows = true;
    }
    if (!has_rows) Claim(Kind::kShared, tensor);
    return true;
  }

  // The stride under which a position lies in the same row as the index, at one place within it.
  std::optional<size_t> StrideOf(NodeId position, const std::string& index, size_t stride) {
    if (std::ranges::count(*graph_[position].indexes, index, &Dimension::name) == 0 ||
        !IsIndexArithmetic(graph_, position)) {
      return std::nullopt;
    }
    const auto [known, is_new] = strides_.try_emplace({position, index, stride});
    if (!is_new) return known->second;
    double step = 0;
    const auto keeps_row = [&](absl::Span<const double> by_row) {
      const double first = std::trunc(by_row[0]);
      if (step == 0) step = std::trunc(by_row[1]) - first;
      bool holds = step >= 1 && first >= 0 && std::fmod(std::floor(first / step), rows_) == 0;
      for (size_t row = 1; row < rows_; ++row)
        holds &= std::trunc(by_row[row]) == first + row * step;
      return holds;
    };
    if (IndexFormula(graph_, position).ForAllRows(index, stride, rows_, keeps_row)) {
      known->second = static_cast<size_t>(step);
    }
    return known->second;
  }

  bool RepeatsForEachRow(const Tensor& value, const std::string& dimension, size_t stride) const {
    const size_t cells_apart = value.type().Stride(dimension) * stride;
    for (size_t i = 0; i < value.cell_count(); ++i) {
      const size_t row = i / cells_apart % rows_;
      if (!Same(value.cell(i), value.cell(i - row * cells_apart))) return false;
    }
    return true;
  }

  const Graph& graph_;
  size_t rows_;
  std::vector<Statement> pending_;
  absl::flat_hash_set<Statement> seen_;
  absl::flat_hash_map<std::tuple<NodeId, std::string, size_t>, std::optional<size_t>> strides_;
};

}  // namespace

bool KeepsRowsApart(const Graph& graph, NodeId value, const std::string& dimension, int64_t rows) {
  return Tracer(graph, rows).Proves(value, dimension);
}

bool IsIndexArithmetic(const Graph& graph, NodeId scalar) {
  // Longer than any that an importer writes. It keeps this quick on the formula of a forest.
  constexpr size_t kMostParts = 256;
  std::vector<NodeId> parts = {scalar};
  for (size_t next = 0; next < parts.size(); ++next) {
    const Node& node = graph[parts[next]];
    const bool is_arithmetic = node.op == Op::kNumber || node.op == Op::kIndex ||
                               node.op == Op::kApply || node.op == Op::kIf;
    if (!is_arithmetic || parts.size() > kMostParts) return false;
    parts.insert(parts.end(), node.operands.begin(), node.operands.end());
  }
  return true;
}

}  // namespace rankex
