#include "expression/reference.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "base/status.h"
#include "expression/lambda.h"
#include "tensor/address.h"
#include "tensor/label.h"

namespace rankex {
namespace {

// The labels that a subspace of `from` has along the mapped dimensions of `to`.
Labels Project(absl::Span<const std::string> labels, const TensorType& from, const TensorType& to) {
  Labels projected;
  const std::vector<Dimension> mapped = from.mapped_dimensions();
  for (const Dimension& dimension : to.mapped_dimensions()) {
    projected.push_back(
        labels[std::find(mapped.begin(), mapped.end(), dimension) - mapped.begin()]);
  }
  return projected;
}

// For each cell of a subspace of `from`, the cell of a subspace of `to` that has the same indexes
// along the dimensions that both have, and index 0 along any other.
std::vector<size_t> Offsets(const TensorType& from, const TensorType& to) {
  std::vector<size_t> offsets = {0};
  for (const Dimension& dimension : from.indexed_dimensions()) {
    const size_t stride = to.Stride(dimension.name);
    std::vector<size_t> longer;
    for (const size_t offset : offsets) {
      for (size_t i = 0; i < dimension.size; ++i) longer.push_back(offset + i * stride);
    }
    offsets.swap(longer);
  }
  return offsets;
}

double CellOf(const Tensor& tensor, size_t subspace, size_t offset) {
  return tensor.cell(subspace * tensor.type().subspace_size() + offset);
}

Labels LabelsOf(const Tensor& tensor, size_t subspace) {
  return {tensor.labels(subspace).begin(), tensor.labels(subspace).end()};
}

Tensor SubspaceOf(const Tensor& tensor, size_t subspace) {
  std::vector<double> cells(tensor.type().subspace_size());
  for (size_t i = 0; i < cells.size(); ++i) cells[i] = CellOf(tensor, subspace, i);
  return Tensor::Dense(tensor.type().SubspaceType(), cells);
}

// One subspace of each operand, such that they agree on the labels of shared dimensions.
struct Match {
  std::map<std::string, std::string> labels;
  std::vector<size_t> subspaces;

  Labels ResultLabels() const {
    Labels result;
    for (const auto& [dimension, label] : labels) result.push_back(label);
    return result;
  }
};

absl::Status CheckSize(size_t subspaces, const TensorType& type, const Limits& limits) {
  if (subspaces <= limits.cells / type.subspace_size()) return absl::OkStatus();
  return absl::ResourceExhaustedError(
      absl::StrCat("a ", type.ToString(), " would have more than ", limits.cells, " cells"));
}

absl::StatusOr<std::vector<Match>> Matches(const std::vector<Tensor>& operands,
                                           const TensorType& type, const Limits& limits) {
  std::vector<Match> matches(1);
  for (const Tensor& operand : operands) {
    const std::vector<Dimension> mapped = operand.type().mapped_dimensions();
    std::vector<Match> longer;
    for (const Match& match : matches) {
      for (size_t s = 0; s < operand.subspace_count(); ++s) {
        bool agrees = true;
        for (size_t d = 0; d < mapped.size(); ++d) {
          const auto known = match.labels.find(mapped[d].name);
          agrees = agrees && (known == match.labels.end() || known->second == operand.labels(s)[d]);
        }
        if (!agrees) continue;
        Match& next = longer.emplace_back(match);
        for (size_t d = 0; d < mapped.size(); ++d)
          next.labels[mapped[d].name] = operand.labels(s)[d];
        next.subspaces.push_back(s);
      }
      RANKEX_RETURN_IF_ERROR(CheckSize(longer.size(), type, limits));
    }
    matches.swap(longer);
  }
  return matches;
}

Tensor JoinTensors(const std::vector<Tensor>& operands, const std::vector<Match>& matches,
                   ScalarLambda lambda, const TensorType& type) {
  std::vector<std::vector<size_t>> offsets;
  offsets.reserve(operands.size());
  for (const Tensor& operand : operands) offsets.push_back(Offsets(type, operand.type()));
  TensorBuilder result(type);
  std::vector<double> arguments(operands.size());
  for (const Match& match : matches) {
    const absl::Span<double> cells = result.Subspace(match.ResultLabels());
    for (size_t i = 0; i < cells.size(); ++i) {
      for (size_t n = 0; n < operands.size(); ++n) {
        arguments[n] = CellOf(operands[n], match.subspaces[n], offsets[n][i]);
      }
      cells[i] = lambda(arguments);
    }
  }
  return result.Build();
}

Tensor ConcatTensors(const std::vector<Tensor>& operands, const std::vector<Match>& matches,
                     const Dimension& along, const TensorType& type) {
  const Dimension* first = operands[0].type().Find(along.name);
  const size_t split = first == nullptr ? 1 : first->size;
  const std::vector<size_t> offsets[] = {Offsets(type, operands[0].type()),
                                         Offsets(type, operands[1].type())};
  TensorBuilder result(type);
  for (const Match& match : matches) {
    const absl::Span<double> cells = result.Subspace(match.ResultLabels());
    for (size_t i = 0; i < cells.size(); ++i) {
      const size_t side = i / type.Stride(along.name) % along.size < split ? 0 : 1;
      const size_t skipped = side * split * operands[side].type().Stride(along.name);
      cells[i] = CellOf(operands[side], match.subspaces[side], offsets[side][i] - skipped);
    }
  }
  return result.Build();
}

Tensor MergeTensors(const std::vector<Tensor>& operands, ScalarLambda lambda,
                    const TensorType& type) {
  TensorBuilder result(type);
  for (const Tensor& operand : operands) {
    for (size_t s = 0; s < operand.subspace_count(); ++s) {
      const bool in_both = result.Contains(LabelsOf(operand, s));
      const absl::Span<double> cells = result.Subspace(LabelsOf(operand, s));
      for (size_t i = 0; i < cells.size(); ++i) {
        cells[i] = in_both ? lambda({cells[i], CellOf(operand, s, i)}) : CellOf(operand, s, i);
      }
    }
  }
  return result.Build();
}

Tensor ReduceTensor(const Tensor& tensor, Aggregator aggregator, const TensorType& type) {
  const std::vector<size_t> offsets = Offsets(tensor.type(), type);
  std::map<Labels, std::vector<std::vector<double>>> groups;
  for (size_t s = 0; s < tensor.subspace_count(); ++s) {
    std::vector<std::vector<double>>& group =
        groups[Project(tensor.labels(s), tensor.type(), type)];
    group.resize(type.subspace_size());
    for (size_t i = 0; i < offsets.size(); ++i) group[offsets[i]].push_back(CellOf(tensor, s, i));
  }
  TensorBuilder result(type);
  for (auto& [labels, group] : groups) {
    const absl::Span<double> cells = result.Subspace(labels);
    for (size_t i = 0; i < cells.size(); ++i) {
      cells[i] = Aggregate(aggregator, absl::MakeSpan(group[i]));
    }
  }
  return result.Build();
}

// With no renaming, this casts the cells.
Tensor RenameTensor(const Tensor& tensor, const Renaming& renaming, const TensorType& type) {
  TensorBuilder result(type);
  const size_t size = type.subspace_size();
  for (size_t i = 0; i < tensor.cell_count(); ++i) {
    WrittenAddress written = SpellAddress(tensor.type(), tensor.labels(i / size), i % size);
    for (auto& [dimension, label] : written) dimension = NewName(renaming, dimension);
    const CellAddress address = *ResolveAddress(type, written);
    result.Subspace(address.labels)[address.offset] = tensor.cell(i);
  }
  return result.Build();
}

// Equal cells rank in the order of their addresses.
Tensor OrderCells(const Tensor& tensor, ScalarOp first, const TensorType& type) {
  const size_t size = type.subspace_size();
  std::vector<size_t> order;
  for (const size_t s : tensor.SortedSubspaces()) {
    for (size_t i = 0; i < size; ++i) order.push_back(s * size + i);
  }
  std::stable_sort(order.begin(), order.end(), [&](size_t i, size_t j) {
    const double a = tensor.cell(i);
    const double b = tensor.cell(j);
    return std::isnan(b) ? !std::isnan(a) : first == ScalarOp::kMax ? a > b : a < b;
  });
  TensorBuilder result(type);
  for (size_t rank = 0; rank < order.size(); ++rank) {
    result.Subspace(LabelsOf(tensor, order[rank] / size))[order[rank] % size] =
        static_cast<double>(rank);
  }
  return result.Build();
}

Tensor PeekTensor(const std::vector<Tensor>& operands, const PeekAddress& address,
                  const TensorType& type) {
  const Tensor& tensor = operands[0];
  TensorBuilder result(type);
  std::map<std::string, std::string> wanted;
  size_t start = 0;
  size_t computed = 1;
  for (const auto& [name, literal] : address) {
    const Dimension& dimension = *tensor.type().Find(name);
    const std::optional<std::string> label =
        literal ? literal : NumberLabel(operands[computed++].cell(0));
    if (!label) return result.Build();
    if (dimension.is_mapped()) {
      wanted[name] = *label;
      continue;
    }
    const absl::StatusOr<size_t> index = ParseIndex(dimension, *label);
    if (!index.ok()) return result.Build();
    start += *index * tensor.type().Stride(name);
  }
  const std::vector<Dimension> mapped = tensor.type().mapped_dimensions();
  const std::vector<size_t> offsets = Offsets(type, tensor.type());
  for (size_t s = 0; s < tensor.subspace_count(); ++s) {
    bool found = true;
    for (size_t d = 0; d < mapped.size(); ++d) {
      const auto label = wanted.find(mapped[d].name);
      found = found && (label == wanted.end() || label->second == tensor.labels(s)[d]);
    }
    if (!found) continue;
    const absl::Span<double> cells =
        result.Subspace(Project(tensor.labels(s), tensor.type(), type));
    for (size_t i = 0; i < cells.size(); ++i) cells[i] = CellOf(tensor, s, start + offsets[i]);
  }
  return result.Build();
}

class Evaluator {
 public:
  Evaluator(const Graph& graph, const InputValues& inputs) : graph_(graph), inputs_(inputs) {}

  // The values of the variables, and of the nodes that depend on them.
  struct Environment {
    std::map<std::string, size_t> indexes;
    std::optional<Tensor> subspace;
    absl::flat_hash_map<NodeId, Tensor> values;
  };

  // Recurses only into generators and subspace lambdas.
  absl::StatusOr<Tensor> Evaluate(NodeId root, Environment environment) {
    const auto values = [&](NodeId id) -> auto& {
      return graph_[id].is_closed() ? closed_values_ : environment.values;
    };
    std::vector<NodeId> pending = {root};
    std::vector<Tensor> operands;
    while (!pending.empty()) {
      const NodeId id = pending.back();
      if (values(id).contains(id)) {
        pending.pop_back();
        continue;
      }
      NodeIds needed = graph_[id].operands;
      if (graph_[id].op == Op::kIf) {
        const auto condition = values(needed[0]).find(needed[0]);
        const bool known = condition != values(needed[0]).end();
        needed = {needed[!known ? 0 : condition->second.cell(0) != 0 ? 1 : 2]};
      }
      operands.clear();
      for (const NodeId operand : needed) {
        const auto value = values(operand).find(operand);
        if (value == values(operand).end()) {
          pending.push_back(operand);
        } else {
          operands.push_back(value->second);
        }
      }
      if (operands.size() < needed.size()) continue;
      RANKEX_ASSIGN_OR_RETURN(Tensor value, Compute(graph_[id], operands, environment));
      steps_ += 1 + value.cell_count();
      if (steps_ / kStepsPerCell > graph_.limits().cells) {
        return absl::ResourceExhaustedError(absl::StrCat("the expression takes more than ",
                                                         kStepsPerCell, " times ",
                                                         graph_.limits().cells, " operations"));
      }
      values(id).emplace(id, std::move(value));
    }
    return values(root).at(root);
  }

 private:
  absl::StatusOr<Tensor> Compute(const Node& node, const std::vector<Tensor>& operands,
                                 const Environment& environment) {
    const TensorType& type = *node.type;
    switch (node.op) {
      case Op::kNumber:
        return Tensor(node.number);
      case Op::kTensor:
        return node.Get<Constant>().value;
      case Op::kInput:
        return FindInput(inputs_, node.Get<Input>());
      case Op::kSubspace:
        return *environment.subspace;
      case Op::kIndex:
        return Tensor(static_cast<double>(environment.indexes.at(node.Get<Dimension>().name)));
      case Op::kApply:
        return Tensor(Info(node.scalar_op).evaluate(operands[0].cell(0), operands.back().cell(0)));
      case Op::kIn:
        return Tensor(IsMember(node.Get<Members>(), operands[0].cell(0)) ? 1 : 0);
      case Op::kIf:
        return operands[0];
      case Op::kJoin:
      case Op::kConcat: {
        RANKEX_ASSIGN_OR_RETURN(const auto matches, Matches(operands, type, graph_.limits()));
        if (node.op == Op::kConcat) {
          return ConcatTensors(operands, matches, node.Get<Dimension>(), type);
        }
        return JoinTensors(operands, matches, {graph_, node.body}, type);
      }
      case Op::kMerge:
        return MergeTensors(operands, {graph_, node.body}, type);
      case Op::kReduce:
        return ReduceTensor(operands[0], node.Get<Reduction>().aggregator, type);
      case Op::kRename:
        return RenameTensor(operands[0], node.Get<Renaming>(), type);
      case Op::kCellCast:
        return RenameTensor(operands[0], {}, type);
      case Op::kCellOrder:
        return OrderCells(operands[0], node.scalar_op, type);
      case Op::kPeek:
        return PeekTensor(operands, node.Get<PeekAddress>(), type);
      case Op::kLiteral: {
        TensorBuilder result(type);
        for (size_t i = 0; i < operands.size(); ++i) {
          const CellAddress& address = node.Get<std::vector<CellAddress>>()[i];
          result.Subspace(address.labels)[address.offset] = operands[i].cell(0);
        }
        return result.Build();
      }
      case Op::kGenerate:
        return GenerateCells(node, environment);
      case Op::kMapSubspaces:
      case Op::kFilterSubspaces:
        return VisitSubspaces(node, operands[0]);
      default:
        return absl::InternalError("the reference evaluator runs only the language's primitives");
    }
  }

  absl::StatusOr<Tensor> GenerateCells(const Node& node, const Environment& outer) {
    const TensorType& type = *node.type;
    std::vector<double> cells(type.subspace_size());
    for (size_t i = 0; i < cells.size(); ++i) {
      Environment inner{outer.indexes, outer.subspace};
      for (const Dimension& dimension : type.dimensions()) {
        inner.indexes[dimension.name] = i / type.Stride(dimension.name) % dimension.size;
      }
      RANKEX_ASSIGN_OR_RETURN(const Tensor cell, Evaluate(node.body, std::move(inner)));
      cells[i] = cell.cell(0);
    }
    return Tensor::Dense(type, cells);
  }

  absl::StatusOr<Tensor> VisitSubspaces(const Node& node, const Tensor& tensor) {
    RANKEX_RETURN_IF_ERROR(CheckSize(tensor.subspace_count(), *node.type, graph_.limits()));
    TensorBuilder result(*node.type);
    for (size_t s = 0; s < tensor.subspace_count(); ++s) {
      const Tensor subspace = SubspaceOf(tensor, s);
      RANKEX_ASSIGN_OR_RETURN(const Tensor value, Evaluate(node.body, {.subspace = subspace}));
      const bool filters = node.op == Op::kFilterSubspaces;
      if (filters && value.cell(0) == 0) continue;
      const absl::Span<double> cells = result.Subspace(LabelsOf(tensor, s));
      for (size_t i = 0; i < cells.size(); ++i) cells[i] = (filters ? subspace : value).cell(i);
    }
    return result.Build();
  }

  static constexpr size_t kStepsPerCell = 1024;

  const Graph& graph_;
  const InputValues& inputs_;
  size_t steps_ = 0;
  absl::flat_hash_map<NodeId, Tensor> closed_values_;
};

}  // namespace

absl::Status CheckInput(const Input& input, const Tensor& value) {
  if (value.type() == input.type) return absl::OkStatus();
  return Invalid(input.name, " is declared as ", input.type.ToString(), ", but its value is ",
                 value.type().ToString());
}

absl::StatusOr<Tensor> FindInput(const InputValues& values, const Input& input) {
  const auto value = values.find(input.name);
  if (value == values.end()) return Invalid("no value was given for ", input.name);
  RANKEX_RETURN_IF_ERROR(CheckInput(input, value->second));
  return value->second;
}

absl::StatusOr<Tensor> EvaluateReference(const Graph& graph, NodeId node,
                                         const InputValues& inputs) {
  // Through functions, generators that use no outer variable can nest without limit. Computing some
  // of them beforehand, from the inside, bounds the recursion.
  constexpr int kMostDepth = 16;
  Evaluator evaluator(graph, inputs);
  absl::flat_hash_map<NodeId, int> depths;
  for (const NodeId id : graph.Reachable({node})) {
    int depth = graph[id].body == kNoNode ? 0 : depths[graph[id].body] + 1;
    for (const NodeId operand : graph[id].operands) depth = std::max(depth, depths[operand]);
    if (depth >= kMostDepth && graph[id].is_closed()) {
      RANKEX_RETURN_IF_ERROR(evaluator.Evaluate(id, {}).status());
      depth = 0;
    }
    depths[id] = depth;
  }
  return evaluator.Evaluate(node, {});
}

}  // namespace rankex
