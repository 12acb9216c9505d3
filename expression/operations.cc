#include "expression/operations.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "expression/lambda.h"
#include "expression/reference.h"
#include "tensor/label.h"

namespace rankex {
namespace {

constexpr double kMostConstantSteps = 1e4;

const TensorType& Scalar() {
  static const TensorType* const scalar = new TensorType;
  return *scalar;
}

// Makes a type, unless one subspace of it would exceed the graph's limit.
absl::StatusOr<TensorType> MakeType(const Graph& graph, CellType cell_type,
                                    std::vector<Dimension> dimensions) {
  RANKEX_ASSIGN_OR_RETURN(TensorType type, TensorType::Make(cell_type, std::move(dimensions)));
  if (type.subspace_size() <= graph.limits().cells) return type;
  return absl::ResourceExhaustedError(absl::StrCat(type.ToString(), " has ", type.subspace_size(),
                                                   " cells; the limit is ", graph.limits().cells));
}

TensorType Decayed(const TensorType& type) { return type.WithCellType(Decay(type.cell_type())); }

// A scalar takes the other side's cell type; unequal types meet in double or else in float.
CellType Unify(absl::Span<const TensorType* const> types) {
  std::optional<CellType> unified;
  for (const TensorType* type : types) {
    if (type->is_scalar()) continue;
    const CellType next = type->cell_type();
    unified = unified.value_or(next) == next ? next : std::min(Decay(*unified), Decay(next));
  }
  return unified.value_or(CellType::kDouble);
}

// The union of the types' dimensions, leaving out `except`.
absl::StatusOr<std::vector<Dimension>> Union(absl::Span<const TensorType* const> types,
                                             absl::string_view verb, absl::string_view except) {
  std::vector<Dimension> all;
  for (const TensorType* type : types) {
    for (const Dimension& next : type->dimensions()) {
      if (next.name == except) continue;
      const auto known = std::find_if(all.begin(), all.end(),
                                      [&](const Dimension& d) { return d.name == next.name; });
      if (known == all.end()) {
        all.push_back(next);
      } else if (known->is_mapped() != next.is_mapped()) {
        return Invalid("cannot ", verb, " ", known->ToString(), " with ", next.ToString(),
                       ": one is mapped and the other indexed");
      } else if (known->size != next.size) {
        return Invalid("cannot ", verb, " dimension ", next.name, " of size ", known->size,
                       " with size ", next.size);
      }
    }
  }
  return all;
}

// The dimensions of `type` apart from `names`, each of which it must have.
absl::StatusOr<std::vector<Dimension>> Without(const TensorType& type,
                                               const std::vector<std::string>& names,
                                               absl::string_view verb) {
  std::vector<Dimension> rest = type.dimensions();
  for (const std::string& name : names) {
    if (std::erase_if(rest, [&](const Dimension& d) { return d.name == name; }) > 0) continue;
    if (type.Find(name) != nullptr) return Invalid("dimension ", name, " is given twice");
    return Invalid("cannot ", verb, " dimension ", name, ", which ", type.ToString(), " lacks",
                   Suggest(name, type.dimension_names()));
  }
  return rest;
}

absl::Status RequireScalar(const Graph& graph, NodeId id, absl::string_view what) {
  if (graph.type(id).is_scalar()) return absl::OkStatus();
  return Invalid(what, " must be a scalar, not ", graph.type(id).ToString());
}

NodeId AddTruth(Graph& graph, NodeId condition) {
  return graph.type(condition).is_scalar() ? condition : *AddReduce(graph, condition, {});
}

}  // namespace

NodeId AddArgument(Graph& graph, size_t position) {
  return graph.Add({.op = Op::kArgument, .number = static_cast<double>(position)}, Scalar());
}

NodeId AddSubspace(Graph& graph, const TensorType& whole) {
  return graph.Add({.op = Op::kSubspace}, whole.SubspaceType());
}

NodeId AddIndex(Graph& graph, const Dimension& dimension) {
  return graph.Add({.op = Op::kIndex, .detail = Detail::Of(dimension)}, Scalar());
}

absl::StatusOr<NodeId> AddApply(Graph& graph, ScalarOp op, const NodeIds& operands) {
  if (std::all_of(operands.begin(), operands.end(),
                  [&](NodeId id) { return graph.type(id).is_scalar(); })) {
    return graph.Add({.op = Op::kApply, .scalar_op = op, .operands = operands}, Scalar());
  }
  NodeIds arguments;
  for (size_t i = 0; i < operands.size(); ++i) arguments.push_back(AddArgument(graph, i));
  return AddJoin(graph, operands, *AddApply(graph, op, arguments));
}

NodeId AddIn(Graph& graph, NodeId value, Members members) {
  if (!graph.type(value).is_scalar()) {
    return *AddJoin(graph, {value}, AddIn(graph, AddArgument(graph, 0), std::move(members)));
  }
  std::erase_if(members, [](double member) { return std::isnan(member); });
  std::sort(members.begin(), members.end());
  members.erase(std::unique(members.begin(), members.end()), members.end());
  return graph.Add({.op = Op::kIn, .operands = {value}, .detail = Detail::Of(std::move(members))},
                   Scalar());
}

absl::StatusOr<NodeId> AddIf(Graph& graph, NodeId condition, NodeId then, NodeId otherwise) {
  const TensorType& type = graph.type(then);
  if (type != graph.type(otherwise)) {
    return Invalid("the branches of if must have one type, not ", type.ToString(), " and ",
                   graph.type(otherwise).ToString());
  }
  return graph.Add({.op = Op::kIf, .operands = {AddTruth(graph, condition), then, otherwise}},
                   type);
}

absl::StatusOr<TensorType> JoinType(absl::Span<const TensorType* const> types) {
  RANKEX_ASSIGN_OR_RETURN(std::vector<Dimension> dimensions, Union(types, "join", ""));
  return TensorType::Make(Decay(Unify(types)), std::move(dimensions));
}

absl::StatusOr<NodeId> AddJoin(Graph& graph, const NodeIds& operands, NodeId lambda) {
  RANKEX_RETURN_IF_ERROR(RequireScalar(graph, lambda, "a lambda's value"));
  absl::InlinedVector<const TensorType*, 4> types;
  for (const NodeId operand : operands) types.push_back(&graph.type(operand));
  // No limit on cells here: under a reduce the joined tensor is never built.
  RANKEX_ASSIGN_OR_RETURN(const TensorType type, JoinType(types));
  if (type.is_scalar()) return Instantiate(graph, lambda, operands);
  return graph.Add({.op = Op::kJoin, .body = lambda, .operands = operands}, type);
}

absl::StatusOr<NodeId> AddMerge(Graph& graph, NodeId a, NodeId b, NodeId lambda) {
  RANKEX_RETURN_IF_ERROR(RequireScalar(graph, lambda, "a lambda's value"));
  if (graph.type(a).dimensions() != graph.type(b).dimensions()) {
    return Invalid("merge needs the same dimensions on both sides, not ", graph.type(a).ToString(),
                   " and ", graph.type(b).ToString());
  }
  // Dense operands have all their cells in common.
  if (graph.type(a).is_dense()) return AddJoin(graph, {a, b}, lambda);
  return graph.Add({.op = Op::kMerge, .body = lambda, .operands = {a, b}},
                   *JoinType({&graph.type(a), &graph.type(b)}));
}

absl::StatusOr<NodeId> AddReduce(Graph& graph, NodeId tensor, Reduction reduction) {
  const TensorType& from = graph.type(tensor);
  if (reduction.dimensions.empty()) reduction.dimensions = from.dimension_names();
  RANKEX_ASSIGN_OR_RETURN(std::vector<Dimension> rest,
                          Without(from, reduction.dimensions, "reduce"));
  if (from.is_scalar()) {
    return reduction.aggregator == Aggregator::kCount ? graph.AddNumber(1) : tensor;
  }
  std::sort(reduction.dimensions.begin(), reduction.dimensions.end());
  RANKEX_ASSIGN_OR_RETURN(const TensorType type,
                          MakeType(graph, Decay(from.cell_type()), std::move(rest)));
  return graph.Add(
      {.op = Op::kReduce, .operands = {tensor}, .detail = Detail::Of(std::move(reduction))}, type);
}

absl::StatusOr<NodeId> AddRename(Graph& graph, NodeId tensor, Renaming renaming) {
  const TensorType& from = graph.type(tensor);
  std::vector<std::string> old_names;
  for (const auto& [old_name, new_name] : renaming) old_names.push_back(old_name);
  RANKEX_ASSIGN_OR_RETURN(std::vector<Dimension> dimensions, Without(from, old_names, "rename"));
  for (const auto& [old_name, new_name] : renaming) {
    dimensions.push_back({new_name, from.Find(old_name)->size});
  }
  const absl::StatusOr<TensorType> type = TensorType::Make(from.cell_type(), std::move(dimensions));
  if (!type.ok()) return Invalid("after this rename, ", type.status().message());
  std::erase_if(renaming, [](const auto& pair) { return pair.first == pair.second; });
  if (renaming.empty()) return tensor;
  std::sort(renaming.begin(), renaming.end());
  return graph.Add(
      {.op = Op::kRename, .operands = {tensor}, .detail = Detail::Of(std::move(renaming))}, *type);
}

absl::StatusOr<NodeId> AddConcat(Graph& graph, NodeId a, NodeId b, const std::string& dimension) {
  const std::array types = {&graph.type(a), &graph.type(b)};
  RANKEX_ASSIGN_OR_RETURN(std::vector<Dimension> dimensions, Union(types, "concat", dimension));
  Dimension grown{dimension, 0};
  for (const TensorType* type : types) {
    const Dimension* part = type->Find(dimension);
    if (part != nullptr && part->is_mapped()) {
      return Invalid("cannot concat along the mapped dimension ", part->ToString());
    }
    grown.size += part == nullptr ? 1 : part->size;
  }
  dimensions.push_back(grown);
  RANKEX_ASSIGN_OR_RETURN(const TensorType type,
                          MakeType(graph, Unify(types), std::move(dimensions)));
  return graph.Add({.op = Op::kConcat, .operands = {a, b}, .detail = Detail::Of(grown)}, type);
}

absl::StatusOr<NodeId> AddCellCast(Graph& graph, NodeId tensor, CellType type) {
  const TensorType& from = graph.type(tensor);
  if (from.cell_type() == type) return tensor;
  if (from.is_scalar()) {
    return Invalid("a scalar is always a double; it cannot be cast to ", CellTypeName(type));
  }
  return graph.Add({.op = Op::kCellCast, .operands = {tensor}}, from.WithCellType(type));
}

NodeId AddCellOrder(Graph& graph, NodeId tensor, ScalarOp first) {
  if (graph.type(tensor).is_scalar()) return graph.AddNumber(0);
  return graph.Add({.op = Op::kCellOrder, .scalar_op = first, .operands = {tensor}},
                   Decayed(graph.type(tensor)));
}

absl::StatusOr<NodeId> AddPeek(Graph& graph, NodeId tensor, std::vector<Coordinate> address) {
  const TensorType& from = graph.type(tensor);
  if (address.empty()) return tensor;
  std::sort(address.begin(), address.end(),
            [](const Coordinate& a, const Coordinate& b) { return a.dimension < b.dimension; });
  std::vector<std::string> names;
  names.reserve(address.size());
  for (const Coordinate& coordinate : address) names.push_back(coordinate.dimension);
  RANKEX_ASSIGN_OR_RETURN(std::vector<Dimension> rest, Without(from, names, "peek at"));

  Node node{.op = Op::kPeek, .operands = {tensor}};
  PeekAddress detail;
  for (Coordinate& coordinate : address) {
    const Dimension& dimension = *from.Find(coordinate.dimension);
    if (coordinate.computed != kNoNode && graph[coordinate.computed].op == Op::kNumber) {
      coordinate.label = NumberLabel(graph[coordinate.computed].number).value_or("");
      if (dimension.is_mapped() ? !coordinate.label.empty()
                                : ParseIndex(dimension, coordinate.label).ok()) {
        coordinate.computed = kNoNode;
      }
    }
    std::optional<std::string> label;
    if (coordinate.computed != kNoNode) {
      RANKEX_RETURN_IF_ERROR(RequireScalar(graph, coordinate.computed, "a computed label"));
      node.operands.push_back(coordinate.computed);
    } else if (dimension.is_mapped()) {
      label = coordinate.label;
    } else {
      RANKEX_ASSIGN_OR_RETURN(const size_t index, ParseIndex(dimension, coordinate.label));
      label = absl::StrCat(index);
    }
    detail.emplace_back(dimension.name, std::move(label));
  }
  node.detail = Detail::Of(std::move(detail));
  return graph.Add(std::move(node), *TensorType::Make(from.cell_type(), std::move(rest)));
}

absl::StatusOr<NodeId> AddLiteral(Graph& graph, const TensorType& type,
                                  absl::Span<const CellAddress> addresses,
                                  absl::Span<const NodeId> cells) {
  RANKEX_RETURN_IF_ERROR(MakeType(graph, type.cell_type(), type.dimensions()).status());
  Node node{.op = Op::kLiteral};
  std::vector<CellAddress> kept;
  absl::flat_hash_set<CellAddress> seen;
  bool numbers = true;
  for (size_t i = 0; i < cells.size(); ++i) {
    RANKEX_RETURN_IF_ERROR(RequireScalar(graph, cells[i], "a literal's cell"));
    if (!seen.insert(addresses[i]).second) continue;
    kept.push_back(addresses[i]);
    node.operands.push_back(cells[i]);
    numbers = numbers && graph[cells[i]].op == Op::kNumber;
  }
  if (type.is_scalar() && !kept.empty()) return node.operands[0];
  if (!numbers) {
    node.detail = Detail::Of(std::move(kept));
    return graph.Add(std::move(node), type);
  }
  TensorBuilder builder(type);
  for (size_t i = 0; i < kept.size(); ++i) {
    builder.Subspace(kept[i].labels)[kept[i].offset] = graph[node.operands[i]].number;
    if (builder.cell_count() > graph.limits().cells) {
      return Invalid("the literal has more than ", graph.limits().cells, " cells");
    }
  }
  return graph.AddConstant(builder.Build());
}

absl::StatusOr<NodeId> AddGenerate(Graph& graph, const TensorType& type, NodeId body) {
  if (!type.is_dense()) {
    return Invalid("a generator needs indexed dimensions only, unlike ", type.ToString());
  }
  RANKEX_RETURN_IF_ERROR(RequireScalar(graph, body, "a generator's value"));
  if (type.is_scalar()) return body;
  RANKEX_RETURN_IF_ERROR(MakeType(graph, type.cell_type(), type.dimensions()).status());
  return graph.Add({.op = Op::kGenerate, .body = body}, type);
}

absl::StatusOr<NodeId> AddMapSubspaces(Graph& graph, NodeId tensor, NodeId lambda) {
  const TensorType& from = graph.type(tensor);
  const TensorType& inner = graph.type(lambda);
  if (!inner.is_dense()) {
    return Invalid("map_subspaces cannot add mapped dimensions, as ", inner.ToString(), " would");
  }
  std::vector<Dimension> dimensions = from.mapped_dimensions();
  dimensions.insert(dimensions.end(), inner.dimensions().begin(), inner.dimensions().end());
  const CellType cell_type = inner.is_scalar() ? Decay(from.cell_type()) : inner.cell_type();
  RANKEX_ASSIGN_OR_RETURN(const TensorType type, MakeType(graph, cell_type, std::move(dimensions)));
  return graph.Add({.op = Op::kMapSubspaces, .body = lambda, .operands = {tensor}}, type);
}

absl::StatusOr<NodeId> AddFilterSubspaces(Graph& graph, NodeId tensor, NodeId lambda) {
  const TensorType& type = graph.type(tensor);
  if (type.is_dense()) {
    return Invalid("filter_subspaces needs a mapped dimension, which ", type.ToString(), " lacks");
  }
  return graph.Add(
      {.op = Op::kFilterSubspaces, .body = AddTruth(graph, lambda), .operands = {tensor}}, type);
}

absl::StatusOr<NodeId> AddReshape(Graph& graph, NodeId tensor, const TensorType& type) {
  const TensorType& from = graph.type(tensor);
  if (!from.is_dense() || !type.is_dense() || from.subspace_size() != type.subspace_size()) {
    return Invalid("cannot reshape ", from.ToString(), " to ", type.ToString());
  }
  if (from.dimensions() == type.dimensions()) return AddCellCast(graph, tensor, type.cell_type());
  const auto apply = [&](ScalarOp op, NodeId a, size_t b) {
    return *AddApply(graph, op, {a, graph.AddNumber(static_cast<double>(b))});
  };
  NodeId position = graph.AddNumber(0);
  for (const Dimension& dimension : type.dimensions()) {
    const NodeId term =
        apply(ScalarOp::kMultiply, AddIndex(graph, dimension), type.Stride(dimension.name));
    position = *AddApply(graph, ScalarOp::kAdd, {position, term});
  }
  std::vector<Coordinate> address;
  for (const Dimension& dimension : from.dimensions()) {
    const NodeId quotient = *AddApply(
        graph, ScalarOp::kFloor, {apply(ScalarOp::kDivide, position, from.Stride(dimension.name))});
    address.push_back({dimension.name, "", apply(ScalarOp::kModulo, quotient, dimension.size)});
  }
  RANKEX_ASSIGN_OR_RETURN(const NodeId cell, AddPeek(graph, tensor, std::move(address)));
  return AddGenerate(graph, type, cell);
}

NodeId AddCut(Graph& graph, NodeId tensor, const TensorType& other) {
  const TensorType& from = graph.type(tensor);
  std::vector<Dimension> dimensions = from.indexed_dimensions();
  std::vector<Coordinate> address;
  for (Dimension& dimension : dimensions) {
    const Dimension* twin = other.Find(dimension.name);
    if (twin != nullptr && !twin->is_mapped())
      dimension.size = std::min(dimension.size, twin->size);
    address.push_back({dimension.name, "", AddIndex(graph, dimension)});
  }
  if (dimensions == from.indexed_dimensions()) return tensor;
  const NodeId source = from.is_dense() ? tensor : AddSubspace(graph, from);
  const NodeId cut = *AddGenerate(graph, *TensorType::Make(from.cell_type(), dimensions),
                                  *AddPeek(graph, source, address));
  return from.is_dense() ? cut : *AddMapSubspaces(graph, tensor, cut);
}

std::optional<double> ConstantNumber(const Graph& graph, NodeId scalar) {
  const Node& node = graph[scalar];
  if (node.op == Op::kNumber) return node.number;
  if (node.stage != Stage::kConstant || !node.is_closed() || !node.type->is_scalar()) {
    return std::nullopt;
  }
  // The reference evaluator is slow, and a short generator can keep it busy for years.
  absl::flat_hash_map<NodeId, double> steps;
  for (const NodeId id : graph.Reachable({scalar})) {
    const Node& part = graph[id];
    double most = static_cast<double>(part.type->subspace_size());
    if (part.body != kNoNode) most *= steps[part.body];
    for (const NodeId operand : part.operands) most = std::max(most, steps[operand]);
    if (most > kMostConstantSteps) return std::nullopt;
    steps[id] = most;
  }
  const absl::StatusOr<Tensor> value = EvaluateReference(graph, scalar);
  return value.ok() ? std::optional(value->cell(0)) : std::nullopt;
}

}  // namespace rankex
