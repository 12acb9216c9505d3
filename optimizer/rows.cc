#include "optimizer/rows.h"

#include <algorithm>

#include "optimizer/fuse_attention.h"
#include "optimizer/fused.h"
#include "tensor/address.h"

namespace rankex {
namespace {

// A dimension of a view's operand, as the digit of a cell's position that it is.
struct RowDigit {
  RowDigit(const TensorType& operand, const std::string& name)
      : unit(static_cast<int64_t>(operand.Stride(name))),
        size(static_cast<int64_t>(operand.Find(name)->size)) {}

  int64_t Of(int64_t position) const { return position / unit % size; }
  int64_t Without(int64_t position) const {
    return position / (unit * size) * unit + position % unit;
  }

  // Whether no dimension of the view changes it, but for the one named.
  bool IsLeftAlone(const Node& view, const std::string& but = "") const {
    const auto& [offset, strides] = view.Get<View>();
    int64_t reach = offset % unit;
    for (size_t d = 0; d < strides.size(); ++d) {
      const Dimension& dimension = view.type->dimensions()[d];
      if (dimension.name == but) continue;
      if (strides[d] < 0 || Of(strides[d]) != 0) return false;
      reach += strides[d] % unit * static_cast<int64_t>(dimension.size - 1);
    }
    return reach < unit;
  }

  // The same view of an operand that lacks this digit.
  View Removed(View view) const {
    view.offset = Without(view.offset);
    for (int64_t& stride : view.strides) stride = Without(stride);
    return view;
  }

  int64_t unit;
  int64_t size;
};

std::string RowsOfView(const Node& view, const TensorType& operand, const std::string& name) {
  const Dimension* dimension = view.type->Find(name);
  const int64_t stride = view.Get<View>().strides[dimension - view.type->dimensions().data()];
  for (const Dimension& candidate : operand.dimensions()) {
    const RowDigit digit(operand, candidate.name);
    if (candidate.size == dimension->size && digit.unit == stride &&
        digit.Of(view.Get<View>().offset) == 0 && digit.IsLeftAlone(view, name)) {
      return candidate.name;
    }
  }
  return "";
}

bool IsDense(const Graph& graph, const Node& node) {
  return node.is_closed() && node.type->is_dense() &&
         std::ranges::all_of(node.operands, [&](NodeId id) { return graph.type(id).is_dense(); });
}

}  // namespace

TensorType WithDimension(const TensorType& type, const Dimension& dimension) {
  std::vector<Dimension> dimensions = type.dimensions();
  std::ranges::find(dimensions, dimension.name, &Dimension::name)->size = dimension.size;
  return *TensorType::Make(type.cell_type(), std::move(dimensions));
}

std::optional<OperandRows> FindOperandRows(const Graph& graph, const Node& node,
                                           const std::string& dimension) {
  if (!IsDense(graph, node)) return std::nullopt;
  OperandRows rows;
  for (const NodeId operand : node.operands) {
    rows.push_back(graph.type(operand).Find(dimension) != nullptr ? dimension : "");
  }
  switch (node.op) {
    case Op::kJoin:
    case Op::kReduce:
    case Op::kContraction:
    case Op::kIntegerProduct:
    case Op::kCellCast:
    case Op::kPeek:
      break;
    case Op::kConcat:
      if (node.Get<Dimension>().name == dimension) return std::nullopt;
      break;
    case Op::kAttention:
      if (dimension != Attention::kQuery) return std::nullopt;
      break;
    case Op::kGather:
      if (std::ranges::count(node.Get<GatherDimensions>(), dimension) > 0) rows[0] = "";
      break;
    case Op::kRename:
      for (const Dimension& old : graph.type(node.operands[0]).dimensions()) {
        if (NewName(node.Get<Renaming>(), old.name) == dimension) rows[0] = old.name;
      }
      break;
    case Op::kView:
      rows[0] = RowsOfView(node, graph.type(node.operands[0]), dimension);
      break;
    default:
      return std::nullopt;
  }
  if (std::ranges::all_of(rows, &std::string::empty)) return std::nullopt;
  return rows;
}

NodeId WithRows(Graph& graph, const Node& node, const Dimension& dimension, const OperandRows& rows,
                NodeIds operands) {
  Node changed = node;
  changed.operands = std::move(operands);
  if (node.op == Op::kView) {
    View view = RowDigit(graph.type(node.operands[0]), rows[0]).Removed(node.Get<View>());
    // There is no stride along a mapped dimension.
    if (dimension.is_mapped()) {
      view.strides.erase(view.strides.begin() +
                         (node.type->Find(dimension.name) - node.type->dimensions().data()));
    }
    changed.detail = Detail::Of(std::move(view));
  }
  return graph.Add(std::move(changed), WithDimension(*node.type, dimension));
}

std::optional<Row> FindRowRead(const Graph& graph, const Node& node) {
  if ((node.op != Op::kPeek && node.op != Op::kView) || !IsDense(graph, node)) return std::nullopt;
  const TensorType& operand = graph.type(node.operands[0]);
  if (node.op == Op::kPeek) {
    for (const auto& [name, label] : node.Get<PeekAddress>()) {
      const Dimension& dimension = *operand.Find(name);
      if (label && dimension.size > 1) return Row{name, *ParseIndex(dimension, *label)};
    }
    return std::nullopt;
  }
  for (const Dimension& dimension : operand.dimensions()) {
    const RowDigit digit(operand, dimension.name);
    if (dimension.size > 1 && digit.IsLeftAlone(node))
      return Row{dimension.name, static_cast<size_t>(digit.Of(node.Get<View>().offset))};
  }
  return std::nullopt;
}

NodeId ReadOnlyRow(Graph& graph, const Node& node, const Row& row, NodeId only_row) {
  Node changed = node;
  changed.operands[0] = only_row;
  if (node.op == Op::kView) {
    changed.detail =
        Detail::Of(RowDigit(graph.type(node.operands[0]), row.dimension).Removed(node.Get<View>()));
  } else {
    PeekAddress address = node.Get<PeekAddress>();
    std::ranges::find(address, row.dimension, [](const auto& part) { return part.first; })->second =
        "0";
    changed.detail = Detail::Of(std::move(address));
  }
  return graph.Add(std::move(changed), *node.type);
}

}  // namespace rankex
